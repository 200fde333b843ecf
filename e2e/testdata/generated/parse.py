"""Imports each case's module, parses its sample, and refuses it once each of its members has the wrong type: parse.py DIR MODULE."""

import importlib
import json
import sys
from pathlib import Path

from pydantic import ValidationError

sys.path.insert(0, sys.argv[1])
for case in json.loads(Path(sys.argv[1], "cases.json").read_text()):
    module = importlib.import_module(f"{case['id']}.{sys.argv[2]}")
    if "type" not in case or (sys.argv[2] == "structures" and not hasattr(module, case["type"])):
        continue  # a native concept is the runtime's own class
    model = getattr(module, case["type"])
    model.model_validate(case["sample"])
    try:
        model.model_validate({name: [[1]] for name in case["sample"]})
    except ValidationError:
        continue
    sys.exit(f"{case['id']} takes a wrong value")
