"""What ships has no privilege: shared code asks a skill what it does, and a spec what its robot is."""

import ast
from functools import cache

import pytest
from places import ROOT

from kickabout.physics.engines import ENGINES
from kickabout.skills.library import SKILLS
from kickabout.skills.simple import Dithered

PACKAGE = ROOT / "kickabout"
ROBOTS = {folder.name for folder in (PACKAGE / "assets/robots").iterdir()}


@cache
def nodes_of(path):
    return list(ast.walk(ast.parse(path.read_text("utf-8"))))


def nodes_in(*folders):
    for folder in folders:
        for path in sorted((PACKAGE / folder).rglob("*.py")):
            name = path.relative_to(PACKAGE).as_posix()
            for node in nodes_of(path):
                yield name, node


def files_that_say(words):
    return {path for path, node in nodes_in(".") if isinstance(node, ast.Constant) and node.value in words}


@pytest.mark.parametrize("folder", ["sim2real", "experiments", "cli"])
def test_controllers_and_commands_test_for_no_class_of_skill(folder):
    classes = {skill.__name__ for _, skill in SKILLS.items()} | {Dithered.__name__}
    tests = []
    for path, node in nodes_in(folder):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass"):
            named = {getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node.args[1])}
            tests += [f"{path}:{node.lineno}" for _ in named & classes]
    assert tests == []


def test_only_a_robots_own_code_names_it():
    others = [path for path in files_that_say(ROBOTS) if not any(robot in path for robot in ROBOTS)]
    assert [path for path in others if not path.startswith(("sim2real/links/", "sim2real/servers/"))] == []


def test_only_the_table_of_engines_names_them():
    assert files_that_say(set(ENGINES)) == {"physics/engines/__init__.py"}
