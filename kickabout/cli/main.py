"""Turns the command line into a call to `kickabout.experiments.commands.run`."""

import argparse
import json
import logging
import runpy
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from kickabout.errors import InputError, one_of
from kickabout.experiments.commands import COMMANDS, run
from kickabout.files import printable, writing

GROUPS = {
    "train": "Train a kick, a goalkeeper, a walk, gaits or a reach.",
    "calibrate": "Fit a kick or a carpet to measurements.",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}; see {self.prog} --help.")


def _pair(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    with suppress(ValueError, RecursionError):
        return name, json.loads(value)
    return name, value


def _add_option(parser: argparse.ArgumentParser, name: str, field: FieldInfo) -> None:
    kind, settings = get_origin(field.annotation), dict[str, Any](help=field.description, default=argparse.SUPPRESS)
    if field.json_schema_extra:
        parser.add_argument(name, metavar=name.upper(), nargs="+" if kind is list else None, **settings)
        return
    if field.default and not field.is_required():
        settings["help"] += f" (default: {field.default})"
    if field.annotation is bool:
        settings["action"] = argparse.BooleanOptionalAction
    elif kind is dict:
        settings |= {"action": "extend", "nargs": "+", "type": _pair, "metavar": "NAME=VALUE"}
    elif kind is list:
        settings["action"] = "append"
    elif kind is Literal:
        settings["metavar"] = "|".join(get_args(field.annotation))
    parser.add_argument(f"--{(field.alias or name).replace('_', '-')}", **settings)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="kickabout", description="Teach soccer robots skills in simulation.")
    levels = {"": parser.add_subparsers(metavar="COMMAND", required=True)}
    for command, entry in COMMANDS.items():
        group, _, word = command.rpartition(" ")
        if group not in levels:
            levels[group] = (
                levels[""].add_parser(group, help=GROUPS[group]).add_subparsers(metavar="WHAT", required=True)
            )
        summary = entry.options.__doc__
        sub = levels[group].add_parser(word, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(command=command)
        for name, field in entry.options.model_fields.items():
            _add_option(sub, name, field)
        sub.add_argument("--import", action="append", metavar="FILE", help="first run a file that registers your tasks")
        sub.add_argument("--json", action="store_true", help="print the result alone, as JSON")
    return parser


def _print(result: dict[str, Any], as_json: bool) -> None:
    with writing("The standard output"):
        if as_json:
            print(json.dumps(result), flush=True)
        else:
            from kickabout.cli.show import show

            show(result)


def main(arguments: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="kickabout: %(message)s")
    try:
        parsed, unknown = _parser().parse_known_args(arguments)
        given = vars(parsed)
        command, as_json = given.pop("command"), given.pop("json")
        for file in given.pop("import") or ():  # never stored, so that opening a run executes no code
            runpy.run_path(file)
        fields = COMMANDS[command].options.model_fields
        for word in unknown:
            flags = [f"--{(field.alias or name).replace('_', '-')}" for name, field in fields.items()]
            one_of(word, [*flags, "--import", "--json"], f"option of {command}:")
        pairs = {
            name: dict(given[name]) for name, f in fields.items() if name in given and get_origin(f.annotation) is dict
        }
        result = run(command, **(given | pairs))
        _print(result, as_json)
    except (InputError, OSError) as error:
        reason = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print(printable(f"kickabout: {reason}"), file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:  # on the light install for robots, or without an extra
        print(f"kickabout: This needs the package {error.name}, which is not installed.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("kickabout: interrupted. A run that had begun continues with kickabout resume.", file=sys.stderr)
        return 130
    return 1 if result.get("failed") else 0
