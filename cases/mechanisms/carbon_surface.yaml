# Gasification of porous graphite, with the rate constants of Chelliah et al., Combust. Flame 104 (1996) 469.
# Each rate is first order in its gas reactant. Units are m, kmol, s and J/kmol.
phases:
- name: gas
  thermo: ideal-gas
  species:
  - gri30.yaml/species: [CO, CO2, H2, H2O, O2, N2, H, O, OH, HO2, H2O2]
- name: graphite
  thermo: fixed-stoichiometry
  species: [C(gr)]
- name: carbon_surface
  thermo: ideal-surface
  adjacent-phases: [gas, graphite]
  species: [site]
  kinetics: surface
  site-density: 1.0e-8

species:
- name: C(gr)
  composition: {C: 1}
  # McBride, Gordon & Reno, NASA TM-4513 (1993)
  thermo:
    model: NASA7
    temperature-ranges: [200.0, 1000.0, 5000.0]
    data:
    - [-0.310872072, 4.40353686e-3, 1.90394118e-6, -6.38546966e-9, 2.98964248e-12, -108.650794, 1.11382953]
    - [1.45571829, 1.71702216e-3, -6.97562786e-7, 1.35277032e-10, -9.67590652e-15, -695.138814, -8.52583033]
  equation-of-state: {model: constant-volume, density: 2160.0}
- name: site
  composition: {C: 1}
  thermo: {model: constant-cp}

reactions:
- {equation: C(gr) + OH => CO + H, rate-constant: {A: 1.65, b: 0.5, Ea: 0.0}}
- {equation: C(gr) + O => CO, rate-constant: {A: 3.41, b: 0.5, Ea: 0.0}}
- {equation: C(gr) + H2O => CO + H2, rate-constant: {A: 6.0e+7, b: 0.0, Ea: 2.690312e+8}}
- {equation: C(gr) + CO2 => 2 CO, rate-constant: {A: 6.0e+7, b: 0.0, Ea: 2.690312e+8}}
- {equation: 2 C(gr) + O2 => 2 CO, rate-constant: {A: 2.2e+6, b: 0.0, Ea: 1.79912e+8}}
