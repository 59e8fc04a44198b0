"""Write the tables in `tests/data/cantera/`, against which the tests check. Needs `pip install cantera`."""

import json
from pathlib import Path
from typing import Any

import cantera
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
Table = dict[str, Any]

# Each table's mechanism, its phase and its hottest temperature.
GASES = {
    "h2o2": ("h2o2.yaml", None, 3000),
    "gri30": ("gri30.yaml", None, 3000),
    "air": ("air.yaml", None, 3000),
    "airNASA9": ("airNASA9.yaml", None, 15000),
    "ohn": ("ohn.yaml", None, 3000),
    "alzueta": ("example_data/ammonia-CO-H2-Alzueta-2023.yaml", "baseline", 3000),
    "dodecane": ("nDodecane_Reitz.yaml", "nDodecane_IG", 3000),
    "rate_forms": ("tests/data/rate_forms.yaml", "forms", 3000),
}
SURFACES = {
    "ptcombust": ("ptcombust.yaml", "Pt_surf", "CH4: 0.05, H2: 0.02, CO: 0.01, O2: 0.2, H2O: 0.05, AR: 0.67"),
    "catalyst": ("goldens/flux_catalyst/catalyst.yaml", "catalyst", "CO: 0.1, O2: 0.15, H2: 0.05, N2: 0.7"),
}
IGNITIONS = [
    ("h2o2.yaml", "H2: 2, O2: 1, N2: 3.76", 1000.0),
    ("h2o2.yaml", "H2: 2, O2: 1, N2: 3.76", 1200.0),
    ("gri30.yaml", "CH4: 1, O2: 2, N2: 7.52", 1400.0),
]


def rounded(values: Any) -> list[float]:
    return [float(f"{value:.12e}") for value in values]


def properties(gas: Any) -> Table:
    table = {"T": gas.T, "masses": list(gas.density * gas.Y), "caloric": rounded([gas.int_energy_mass, gas.cv_mass])}
    table["enthalpies"] = rounded(gas.partial_molar_enthalpies / gas.molecular_weights)
    if gas.n_reactions:
        for name, rates in [("creation", gas.creation_rates), ("destruction", gas.destruction_rates)]:
            table[name] = rounded(rates * gas.molecular_weights)
    if gas.transport_model != "none":
        table["transport"] = rounded([gas.viscosity, gas.thermal_conductivity, *gas.mix_diff_coeffs])
    return table


def gas_table(file: str, phase: str | None, hottest: float) -> Table:
    """Random states, at pressures below, inside and above the usual tables. The last has no water."""
    gas, random, states = cantera.Solution(file, phase or ""), np.random.default_rng(1), []
    for index, (share, pressure) in enumerate(zip([0.05, 0.2, 0.5, 0.9], [4e5, 1e3, 1.3e5, 3e6], strict=True)):
        fractions = 10 ** random.uniform(-6, 0, gas.n_species)
        fractions[[index == 3 and name.upper() == "H2O" for name in gas.species_names]] = 0
        gas.TPY = 300 + (share + random.uniform(-0.04, 0.04)) * (hottest - 300), pressure, fractions
        states.append(properties(gas))
    return {"file": file, "phase": phase, "states": states}


def surface_table(file: str, phase: str, moles: str) -> Table:
    states = []
    for temperature in [800.0, 1100.0, 1500.0]:
        surface = cantera.Interface(file, phase)
        gas = surface.adjacent["gas"]
        parts: list[Any] = [surface, *surface.adjacent.values()]
        for part in parts:
            part.TP = temperature, cantera.one_atm
        gas.TPX = temperature, cantera.one_atm, moles
        surface.advance_coverages(100.0, rtol=1e-11, atol=1e-25, max_steps=1_000_000)
        rates = rounded(surface.get_net_production_rates(gas) * gas.molecular_weights)
        states.append({"T": temperature, "Y": list(gas.Y), "coverages": rounded(surface.coverages), "rates": rates})
    return {"file": file, "phase": phase, "states": states}


def ignition(file: str, moles: str, temperature: float) -> Table:
    """The time that a closed vessel takes to warm by 400 K, and by then its dT/dt and its species' shortest lifetime."""
    gas = cantera.Solution(file)
    gas.TPX = temperature, cantera.one_atm, moles
    reactor = cantera.IdealGasReactor(gas, clone=False)
    network, history = cantera.ReactorNet([reactor]), []
    network.rtol, network.atol = 1e-12, 1e-22
    while reactor.T < temperature + 400:
        history.append((network.step(), reactor.T))
    present = gas.concentrations > 1e-15
    fastest = float(1 / np.max(gas.destruction_rates[present] / gas.concentrations[present]))
    times, temperatures = np.transpose(history[-2:])
    delay = float(np.interp(temperature + 400, temperatures, times))
    slope = float(np.diff(temperatures)[0] / np.diff(times)[0])
    return {"file": file, "moles": moles, "T": temperature, "delay": delay, "slope": slope, "fastest": fastest}


if __name__ == "__main__":
    cantera.add_directory(ROOT)
    tables: Table = {name: gas_table(*source) for name, source in GASES.items()}
    tables |= {name: surface_table(*source) for name, source in SURFACES.items()}
    tables["ignition"] = [ignition(*case) for case in IGNITIONS]
    folder = ROOT / "tests/data/cantera"
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        (folder / f"{name}.json").write_text(json.dumps(table, separators=(",", ":")) + "\n")
