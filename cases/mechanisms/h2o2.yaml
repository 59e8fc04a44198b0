# The hydrogen-oxygen part of GRI-Mech 3.0, with the species order of Cantera's file of this name.
phases:
- name: h2o2
  thermo: ideal-gas
  species:
  - gri30.yaml/species: [H2, H, O, O2, OH, H2O, HO2, H2O2, AR, N2]
  kinetics: gas
  reactions:
  - gri30.yaml/reactions: declared-species
  skip-undeclared-third-bodies: true
  transport: mixture-averaged
  state: {T: 300.0, P: 1 atm}
