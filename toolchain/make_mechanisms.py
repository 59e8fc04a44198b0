"""Write `cases/mechanisms/gri30.yaml` from Cantera's copy of GRI-Mech 3.0. Needs `pip install cantera`."""

import json
from pathlib import Path
from typing import Any

import cantera

TARGET = Path(__file__).resolve().parent.parent / "cases/mechanisms/gri30.yaml"
HEADER = """\
# GRI-Mech 3.0: G. P. Smith, D. M. Golden, M. Frenklach, N. W. Moriarty, B. Eiteneer, M. Goldenberg, C. T. Bowman,
# R. K. Hanson, S. Song, W. C. Gardiner Jr., V. V. Lissianski and Z. Qin, http://combustion.berkeley.edu/gri-mech/
# The numbers are those that Cantera distributes, in m, kmol, s and J/kmol. Written by toolchain/make_mechanisms.py.
phases:
- {name: gri30, thermo: ideal-gas, kinetics: gas, transport: mixture-averaged, state: {T: 300.0, P: 1 atm}}
"""


def without_notes(entry: Any) -> Any:
    if isinstance(entry, dict):
        return {key: without_notes(value) for key, value in entry.items() if key != "note"}
    return entry


def section(name: str, items: list[Any]) -> str:
    return f"{name}:\n" + "".join(f"- {json.dumps(without_notes(item.input_data))}\n" for item in items)


if __name__ == "__main__":
    gas = cantera.Solution("gri30.yaml")
    TARGET.write_text(HEADER + section("species", gas.species()) + section("reactions", gas.reactions()))
