# A made-up catalyst that uses every form of surface rate, with a solid that it takes up reversibly.
units: {length: cm, quantity: mol, activation-energy: kJ/mol}

phases:
- name: gas
  thermo: ideal-gas
  species:
  - gri30.yaml/species: [CO, CO2, H2, H2O, O2, N2, H, O, OH, HO2, H2O2]
- name: soot
  thermo: fixed-stoichiometry
  species: [C(b)]
- name: catalyst
  thermo: ideal-surface
  adjacent-phases: [gas, soot]
  species: [S, O(S), CO(S), O2(S)]
  kinetics: surface
  site-density: 2.5e-9
  Motz-Wise: true
  state: {T: 900, P: 1 atm, coverages: {S: 0.8, O(S): 0.2}}

species:
- {name: S, composition: {Pt: 1}, thermo: {model: constant-cp}}
- {name: O(S), composition: {Pt: 1, O: 1}, thermo: {model: constant-cp, h0: -90 kJ/mol, s0: 25 J/mol/K, cp0: 20 J/mol/K}}
- {name: CO(S), composition: {Pt: 1, C: 1, O: 1}, thermo: {model: constant-cp, h0: -230 kJ/mol, s0: 70 J/mol/K, cp0: 35 J/mol/K}}
- {name: O2(S), composition: {Pt: 2, O: 2}, sites: 2, thermo: {model: constant-cp, h0: -80 kJ/mol, s0: 110 J/mol/K, cp0: 35 J/mol/K}}
- name: C(b)
  composition: {C: 1}
  thermo: {model: constant-cp, s0: 6 J/mol/K, cp0: 15 J/mol/K}
  equation-of-state: {model: constant-volume, density: 1.0e+30}

reactions:
- {equation: O2 + 2 S <=> O2(S), sticking-coefficient: {A: 0.1, b: 0, Ea: 2}}
- {equation: O2(S) <=> 2 O(S), rate-constant: {A: 1e+10, b: 0, Ea: 40}}
- {equation: CO + S <=> CO(S), sticking-coefficient: {A: 0.8, b: 0, Ea: 0}, Motz-Wise: false}
- equation: CO(S) + O(S) => CO2 + 2 S
  rate-constant: {A: 3e+20, b: 0, Ea: 100}
  coverage-dependencies: {CO(S): {a: 0.3, m: 0.2, E: -20}}
- {equation: H2 + O(S) => H2O + S, rate-constant: {A: 1e+12, b: 0, Ea: 30}, orders: {O(S): 1.3, H2: 0.7}}
- {equation: C(b) + O(S) <=> CO(S), rate-constant: {A: 1e+8, b: 0, Ea: 90}}
