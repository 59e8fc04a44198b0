# The part of GRI-Mech 3.0 that burns CO and H2 in moist air: 11 species and 33 reactions.
phases:
- name: gas
  thermo: ideal-gas
  species:
  - gri30.yaml/species: [CO, CO2, H2, H2O, O2, N2, H, O, OH, HO2, H2O2]
  kinetics: gas
  reactions:
  - gri30.yaml/reactions: declared-species
  skip-undeclared-third-bodies: true
  transport: mixture-averaged
  state: {T: 300.0, P: 1 atm}
