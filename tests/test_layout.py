"""What keeps the source easy to find one's way in."""

import ast
import json
import subprocess
import sys
from collections import Counter

import click
import jsonschema

from support import ROOT
from triage_audit.cli import cli, load

MODULES = [path for it in ("src", "flows", "metrics") for path in (ROOT / it).rglob("*.py")]
SCHEMA = json.loads((ROOT / "docs/schema.json").read_text())


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_or_classes_share_a_name():
    assert repeated(it.parent.name if it.stem == "__init__" else it.stem for it in MODULES) == []
    nodes = [node for path in MODULES for node in ast.parse(path.read_text("utf-8")).body]
    assert repeated(it.name.strip("_") for it in nodes if isinstance(it, ast.ClassDef)) == []


def test_every_command_loads_and_help_loads_none():
    assert all(isinstance(load(name), click.Command) for name in cli.commands)
    command = [sys.executable, "-X", "importtime", "-m", "triage_audit", "--help"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in shown.stdout for name in cli.commands)
    assert "polars" not in shown.stderr


def test_the_published_schema_is_the_generated_one():
    command = [sys.executable, "-m", "triage_audit.json_schema"]
    assert json.loads(subprocess.check_output(command)) == SCHEMA


def test_every_json_output_fits_the_schema(history):
    history.configure(costs={"miss": 60, "false_flag": 3})
    history.rows.head(200).select("verdict", "truth").write_csv(file := history.folder / "f.csv")
    columns = ("--predicted", "verdict", "--actual", "truth", "--costly", "urgent")
    outputs = {name: history.json(name) for name in ("status", "report", "compare")}
    outputs["score"] = history.json("score", file, *columns)
    outputs["agree"] = history.json("agree", file)
    outputs["simulate"] = history.json("simulate", "--labels", 50)
    jsonschema.validate(outputs, SCHEMA)
    assert set(outputs["report"]) == set(SCHEMA["$defs"]["Findings"]["properties"])
