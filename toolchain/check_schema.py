"""Check the schema of case files with an independent validator: it takes our own cases, and finds mistakes."""

import json
import subprocess
import sys
from pathlib import Path

from jsonschema import Draft7Validator

MISTAKES: list[dict[str, object]] = [
    {"weno_ordre": 5},
    {"riemann_solver": "roe"},
    {"patch_ib(12)%radius": -1},
    {"particle_cloud(2)%slip": 3},
]

if __name__ == "__main__":
    schema = json.loads(subprocess.run([sys.argv[1], "schema"], check=True, capture_output=True).stdout)
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    for path in [*Path("cases").rglob("*.json"), *Path("goldens").glob("*/case.json")]:
        validator.validate(json.loads(path.read_text()))
    assert not any(validator.is_valid(mistake) for mistake in MISTAKES)
