"""Write docs/reference.md from the parameter declarations: python tools/write_reference.py"""

import inspect
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from stillscene.cli import COMMANDS
from stillscene.cli.options import default_text, flag, heading, is_repeatable
from stillscene.models import methods, model_class
from stillscene.parameters import Parameter, Parameters, declarations
from stillscene.subtractor import option_groups

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = f"""\
# Reference

<!-- Written by tools/write_reference.py from the declarations in the source. Do not edit. -->

A setting has one name everywhere: `min_area` is a keyword in Python, a key in a `--config` file,
and the flag `{flag("min_area")}`. A switch is turned off with `--no-`, as in `--no-shadows`. On the
command line, separate a list's values with commas; seconds may also be written as `1:30`.
`stillscene COMMAND --help` lists a command's other arguments.

| Exit status | Meaning |
|---|---|
| 0 | Complete |
| 1 | Failed; set `STILLSCENE_DEBUG=1` for a traceback |
| 2 | Wrong usage |
| 3 | Partial: some footage was not read, or the run was interrupted |"""


def render() -> str:
    """Return the page."""
    shared = [g for g in option_groups() if all(g in option_groups(name) for name in methods())]
    parts = [INTRODUCTION, "## Commands"]
    listed_under: dict[type[Parameters], str] = dict.fromkeys(shared, "every-method")
    for command, summary in COMMANDS.items():
        parts += [f"### {command}", summary]
        for group in _groups_of(command):
            if group in listed_under:
                parts.append(f"**{heading(group)}:** [as listed here](#{listed_under[group]}).")
            else:
                parts += [f"**{heading(group)}**", _table(group)]
                listed_under[group] = command

    parts += [
        "## Every method",
        "Options of `Subtractor`, and of the commands that run one. `track` and `cameras` are for "
        "Python only.",
    ]
    for group in shared:
        parts += [f"**{heading(group)}**", _table(group)]

    parts += [
        "## Each method's own",
        "[Methods](methods.md) compares them, and says what holds for all. *Unchecked* marks a "
        "detail that we have not seen in the paper itself.",
    ]
    for name in methods():
        model = model_class(name)
        parts += [f"### {name}", _markdown(inspect.getdoc(model) or "")]
        parts.append(f"**Devices:** {', '.join(model.devices)}.")
        parts += [_table(model.Settings)] if declarations(model.Settings) else []
    return "\n\n".join(parts) + "\n"


def _markdown(docstring: str) -> str:
    """Convert a NumPy docstring's headings and references, and link its DOIs and pages."""
    text = re.sub(r"(?m)^(\w+)\n-+\n", r"**\1**\n\n", docstring)
    text = re.sub(r"(?m)^\.\. \[(\d+)\]", r"\1.", text)
    text = re.sub(r"doi:(\S+)", r"[doi:\1](https://doi.org/\1)", text)
    return re.sub(r"docs/(\w+\.md)", r"[\1](\1)", text)


def _groups_of(command: str) -> Iterable[type[Parameters]]:
    """Return the declarations that a command's module holds, alone or in a tuple."""
    values = vars(import_module(f"stillscene.cli.{command}")).values()
    members = (each for value in values for each in (value if type(value) is tuple else [value]))
    groups = (each for each in members if isinstance(each, type) and issubclass(each, Parameters))
    return dict.fromkeys(group for group in groups if declarations(group))


def _table(group: type[Parameters]) -> str:
    rows = [("Name", "Default", "Takes", "Meaning"), ("---",) * 4]
    for name, declared in declarations(group).items():
        default = default_text(declared)
        rows.append((f"`{name}`", default and f"`{default}`", _takes(declared), declared.meaning))
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows
    )


def _takes(declared: Parameter) -> str:
    if is_repeatable(declared):
        return "one, or a list"
    unit = declared.unit and f" ({declared.unit})"
    limits = declared.range and f", {declared.range}"
    return f"{declared.accepts.removesuffix(' or None')}{unit}{limits}"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
