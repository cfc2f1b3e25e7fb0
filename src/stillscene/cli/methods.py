"""`stillscene methods`: list the methods, or describe one."""

import inspect
import textwrap

from stillscene.cli.options import as_usage_error, default_text, flag
from stillscene.cli.terminal import COMPLETE, Parser
from stillscene.models import DEFAULT_METHOD, methods, model_class
from stillscene.parameters import declarations


def run(parser: Parser, argv: list[str]) -> int:
    """Print one line for each method, or the description and parameters of the one named."""
    parser.add_argument("name", nargs="?", metavar="NAME", help="A method to describe in full.")
    name = parser.parse_args(argv).name
    print(_table() if name is None else _description(name))
    return COMPLETE


def _table() -> str:
    lines = []
    for name in methods():
        model = model_class(name)
        summary = (inspect.getdoc(model) or "").split("\n")[0]
        note = " (default)" if name == DEFAULT_METHOD else ""
        lines.append(f"{name:<18}{', '.join(model.devices):<11}{summary}{note}")
    return "\n".join(lines)


def _description(name: str) -> str:
    with as_usage_error():
        model = model_class(name)
    lines = [inspect.getdoc(model) or name, "", f"Devices: {', '.join(model.devices)}", ""]
    for declared in declarations(model.Settings).values():
        lines.append(f"{flag(declared.name)} {default_text(declared)} {declared.unit}".rstrip())
        lines.append(textwrap.indent(textwrap.fill(declared.meaning, 92), "    "))
    return "\n".join(lines)
