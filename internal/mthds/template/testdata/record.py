"""Renders cases.txt with Jinja2 and prints the results, one JSON object a line.

    python record.py > recorded.jsonl

In cases.txt a line `## MODE title` begins a section, and each other line is a template, in which
the characters ⏎ and ␍ stand for LF and CR.
"""
import copy
import datetime
import json
import pathlib
import sys

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment as Environment


class Strict(jinja2.StrictUndefined):
    def __bool__(self):
        return False


here = pathlib.Path(__file__).parent
modes = {
    "plain": Environment(),
    "trim": Environment(trim_blocks=True, lstrip_blocks=True),
    "escape": Environment(autoescape=True),
    "strict": Environment(undefined=Strict),
}
zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
variables = json.loads((here / "vars.json").read_text("utf-8")) | {
    "day": datetime.date(2026, 1, 2),
    "clock": datetime.time(15, 4, 0),
    "stamp": datetime.datetime(2026, 3, 9, 3, 4, 5, 60000, datetime.timezone.utc),
    "local": datetime.datetime(2026, 3, 9, 20, 0, 0, 0, zone),
}

sys.stdout.reconfigure(encoding="utf-8", newline="\n")
for line in (here / "cases.txt").read_text("utf-8").split("\n"):
    if line.startswith("## "):
        mode = line.split()[1]
    elif line:
        case = {"mode": mode, "template": line.replace("⏎", "\n").replace("␍", "\r")}
        stage = "syntax"
        try:
            modes[mode].parse(case["template"])
            stage = "render"
            case["output"] = modes[mode].from_string(case["template"]).render(copy.deepcopy(variables))
        except Exception:
            case["fails"] = stage
        print(json.dumps(case, ensure_ascii=False))
