"""Sweeps and tables give a command's options their values, as if each row had been typed."""

import argparse
import difflib
import re
from collections.abc import Mapping
from typing import Any

from skiagraph.cli.options import flag
from skiagraph.core.errors import ParameterError, note
from skiagraph.jobs.batches.naming import fields_in
from skiagraph.jobs.batches.sweeps import Row, combined, plain_name, sweep
from skiagraph.jobs.batches.tables import read_table

INPUT = "input"
_FIXED = {
    "help",
    "output",
    "sample",
    "backend",
    "packed",
    "data",
    "sweep",
    "table",
    "each",
    "force",
    "scheduler",
    "queue",
}
_TRUTH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


class Sweeper:
    def __init__(self, args: argparse.Namespace, saved: Mapping[str, Any]) -> None:
        """`saved` are the values that hold where no option is given."""
        self._args, self._saved = args, saved
        self._in_name = fields_in(" ".join(map(str, [args.output, *args.further])))
        self._actions: dict[str, argparse.Action] = {
            plain_name(max(action.option_strings[:1], default="")): action
            for action in args.parser._actions
            if action.option_strings and action.dest not in (*_FIXED, *args.unswept)
        }
        # A vector may be split over columns: translation_x, translation_y and translation_z.
        self._parts = {
            name: [f"{name}_{axis}" for axis in "xyz"[: action.nargs]]
            for name, action in self._actions.items()
            if action.nargs in (2, 3)
        }
        in_words = fields_in(" ".join(args.templates))
        self._known = {INPUT, *in_words, *self._actions, *(p for ps in self._parts.values() for p in ps)}
        self._known.update(args.own_sweeps() if args.sweep or args.table else ())

    def rows(self) -> list[Row]:
        lists = [sweep(text) for text in self._args.sweep or ()]
        for rows in lists:
            self._check(next(iter(rows[0].values)), "The sweep", may_ignore=False)
        if table := self._args.table:
            lists.insert(0, read_table(table, self._known, self._in_name, self._args.is_own_sweep))
            for name in lists[0][0].values:
                self._check(name, f"In {table.name}, the column", may_ignore=True)
        rows = combined(lists)
        for name, parts in self._parts.items():
            found = [part for part in parts if part in rows[0].values]
            if found and name in rows[0].values:
                raise ParameterError(f"{name} is given both whole and as {found[0]}.")
        return rows

    def _check(self, name: str, where: str, *, may_ignore: bool) -> None:
        action = self._actions.get(name)
        if action and getattr(self._args, action.dest) is not None:
            raise ParameterError(f"{flag(name)} is both given and swept. Leave one of them out.")
        if name in self._known or self._args.is_own_sweep(name):
            return
        alike = difflib.get_close_matches(name, [one for one in self._known if one[:1] == name[:1]], 1, 0.78)
        alike += [known for known in self._known if re.match(rf"{known}_?[(\[]|{known}_rad", name)]
        hint = f" Is it {alike[0]}, in the option's own unit?" if alike else ""
        hint = self._args.sweep_hint(name) or hint
        if may_ignore and name in self._in_name:
            if hint:
                note(f"{where} {name!r} is no option, and only names the outputs.{hint}")
        elif hint or not may_ignore:
            raise ParameterError(f"{where} {name!r} is no option of `{self._args.parser.prog}`.{hint}")
        else:
            note(f"{where} {name!r} is no option, and only goes into the manifest.")

    def applied(self, row: Row) -> argparse.Namespace:
        args = argparse.Namespace(**vars(self._args))
        try:
            for name, text in row.values.items():
                if action := self._actions.get(name):
                    setattr(args, action.dest, _value(action, text))
            for name, parts in self._parts.items():
                if any(part in row.values for part in parts):
                    action = self._actions[name]
                    fixed = getattr(args, action.dest) or self._saved.get(action.dest)
                    if not (fixed or row.values.keys() >= set(parts)):
                        raise ValueError(f"give {flag(name)} for the parts of it that are not swept")
                    values = [
                        _word(action, row.values[part]) if part in row.values else value
                        for part, value in zip(parts, fixed or [0] * len(parts), strict=True)
                    ]
                    setattr(args, action.dest, values)
        except (argparse.ArgumentTypeError, ValueError) as error:
            raise ParameterError(f"{error}.") from None
        return args


def _value(action: argparse.Action, text: str) -> Any:
    name = action.option_strings[0]
    if action.nargs == 0:
        if text.lower() not in _TRUTH:
            raise ValueError(f"{name} is true or false, not {text!r}")
        truth = _TRUTH[text.lower()]
        return truth if action.const is None else action.const if truth else None
    if isinstance(action.nargs, int):
        words = re.split(r",\s+|\s+" if " " in text else ",", text.strip("()[] "))
        if len(words) != action.nargs:
            raise ValueError(f"{name} needs {action.nargs} numbers with spaces between them, not {text!r}")
        return [_word(action, word) for word in words]
    return [_word(action, text)] if isinstance(action, argparse._AppendAction) else _word(action, text)


def _word(action: argparse.Action, text: str) -> Any:
    value = action.type(text) if callable(action.type) else text
    if action.choices and value not in action.choices:
        raise ValueError(f"{action.option_strings[0]} is one of {', '.join(action.choices)}, not {text!r}")
    return value
