# Made-up data that use every form of rate and thermodynamics, and every way of giving units.
units: {length: cm, quantity: mol, activation-energy: kcal/mol, pressure: atm}

phases:
- name: other
  thermo: ideal-gas
  species: [X2]
- name: forms
  thermo: ideal-gas
  species:
  - gri30.yaml/species: [H2, H, O, O2, OH, H2O, HO2, H2O2, N2, N, NO]
  - species: [X2, X]
  kinetics: gas
  reactions: [reactions, more]

species:
- name: X2
  composition: {Cl: 2}
  thermo: {model: constant-cp, T0: 500 K, h0: 7.1 kJ/mol, s0: 241 J/mol/K, cp0: 8.7 cal/mol/K}
- name: X
  composition: {Cl: 1}
  thermo:
    model: NASA9
    temperature-ranges: [200, 900, 1800, 6000]
    data:
    - [2.2e+4, -210, 2.7, 2.4e-3, -5.8e-6, 4.9e-9, -1.5e-12, 1.50e+4, 3.1]
    - [-1.7e+5, 600, 2.1, 1.3e-4, -2.6e-8, 1.2e-12, 2.7e-16, 9.90e+3, 8.8]
    - [-1.1e+5, 500, 2.2, 1.0e-4, -2.0e-8, 1.0e-12, 2.0e-16, 1.00e+4, 8.1]

reactions:
- {equation: X2 + M <=> 2 X + M, type: three-body, rate-constant: [2e+13, 0, 47], efficiencies: {X2: 4}, default-efficiency: 0.5}
- {equation: N + NO <=> N2 + O, rate-constant: {A: 2.7e+7 m^3/mol/s, b: 0, Ea: 180 K}}
- {equation: OH + HO2 <=> O2 + H2O, rate-constant: [5e+13, 0, 0.2 eV], duplicate: true}
- {equation: OH + HO2 <=> O2 + H2O, rate-constant: [-1e+12, 0.1, 9], negative-A: true, duplicate: true}
- {equation: H2 + 0.5 O2 => H2O, rate-constant: [2e+12, 0, 30], orders: {H2: 0.8, O2: 1.1, N2: 0.3}, nonreactant-orders: true}
- {equation: 0.5 H2 + 0.5 O2 <=> OH, rate-constant: [3e+8, 0.2, 40]}
- {equation: H + O2 + N2 <=> HO2 + N2, rate-constant: [2.6e+19, -1.24, 0]}
- equation: H + O2 (+H2O) <=> HO2 (+H2O)
  type: falloff
  low-P-rate-constant: [3.7e+19, -1, 0]
  high-P-rate-constant: [4.6e+12, 0.44, 0]
  Troe: {A: 0.8, T3: 1e-30, T1: 1e+30}
- equation: 2 OH (+M) <=> H2O2 (+M)
  type: falloff
  low-P-rate-constant: [2.3e+18, -0.9, -1.7]
  high-P-rate-constant: [7.4e+13, -0.37, 0]
  Troe: {A: 0.73, T3: 94, T1: 1756, T2: 0}
  efficiencies: {H2O: 6}
- equation: H + OH (+M) <=> H2O (+M)
  type: falloff
  low-P-rate-constant: [2.2e+22, -2, 0]
  high-P-rate-constant: [2.5e+13, 0.2, 0]
  Troe: {A: 0.6, T3: 200, T1: 2000, T2: 1e-10}
- equation: 2 O (+M) <=> O2 (+M)
  type: falloff
  low-P-rate-constant: [1.2e+17, -1, 0]
  high-P-rate-constant: [1e+10, 0, 0]
- equation: 2 H (+M) <=> H2 (+M)
  type: falloff
  low-P-rate-constant: [1e+18, -1, 0]
  high-P-rate-constant: [1e+11, 0, 0]
  SRI: {A: 1.1, B: 700, C: 1234, D: 0.56, E: 0.07}

more:
- equation: H + HO2 (+M) <=> O + H2O (+M)
  type: chemically-activated
  low-P-rate-constant: [4e+12, 0, 0.7]
  high-P-rate-constant: [3e+4, 0.5, 1]
  SRI: {A: 0.45, B: 797, C: 979}
- equation: H + H2O2 <=> OH + H2O
  type: pressure-dependent-Arrhenius
  rate-constants:
  - {P: 8, A: 3e+13, b: 0, Ea: 4}
  - {P: 0.5 bar, A: 1e+13, b: 0, Ea: 3.6}
  - {P: 2, A: 2e+13, b: 0.1, Ea: 3.6}
  - {P: 2, A: -1e+12, b: 0, Ea: 5}
- equation: O + H2 <=> H + OH
  units: {length: m, quantity: kmol}
  type: Chebyshev
  temperature-range: [290, 3500]
  pressure-range: [0.01, 100 bar]
  data: [[7.2, -0.11, -0.05], [2.1, 0.3, -0.02], [0.3, 0.07, 0.01], [-0.04, 0.01, 0.003]]
