"""Flags, derived from parameter declarations and merged with a settings file."""

import argparse
import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from stillscene.cli.settings_file import beside, read_settings
from stillscene.cli.terminal import Parser, UsageError
from stillscene.hints import option_hint
from stillscene.models import DEFAULT_METHOD
from stillscene.parameters import Parameter, Parameters, declarations, unknown_name


def parse(
    parser: Parser,
    argv: Sequence[str],
    *groups: type[Parameters],
    detector: bool = False,
    without: Collection[str] = (),
) -> tuple[argparse.Namespace, dict[str, Any]]:
    """Add `--config` and a flag for each declared parameter to `parser`, and parse `argv`.

    Parameters
    ----------
    parser
        Holds the command's own arguments already.
    groups
        The declarations. Where two declare one name, the first has it.
    detector
        Also offer `--method`, and every option that `Subtractor` takes with the chosen method.
    without
        Declared names that this command does not offer.

    Returns
    -------
    arguments
        The command's own arguments.
    options
        Only the parameters that the user set, checked; flags take precedence over the file. With
        `detector`, "method" is always among them.
    """
    early = Parser(prog=parser.prog, add_help=False, allow_abbrev=False)
    for each in (early, parser):
        each.add_argument(
            "--config", type=Path, metavar="FILE", help="TOML settings; flags take precedence."
        )
        if detector:
            about = f"One of 'stillscene methods', or module:Class. Default: {DEFAULT_METHOD}."
            each.add_argument("--method", metavar="NAME", help=about)
    chosen, _ = early.parse_known_args(argv)
    from_file = read_settings(chosen.config) if chosen.config else {}

    options: dict[str, Any] = {}
    if detector:
        from stillscene.subtractor import option_groups

        method = from_file.pop("method", DEFAULT_METHOD)
        options["method"] = chosen.method or str(method)
        with as_usage_error():
            groups += tuple(option_groups(options["method"]))
    offered = _add_flags(parser, groups, without)

    arguments, unknown = parser.parse_known_intermixed_args(argv)
    if unknown:
        parser.error(_unknown_argument(parser, unknown, options.get("method")))
    for name, value in from_file.items():
        if name not in offered:
            known, owners = {**options, **offered}, _owners(name, options.get("method"))
            raise UsageError(f"{chosen.config}: {unknown_name('setting', name, known, owners)}")
        is_path = offered[name].unit == "path"
        options[name] = beside(chosen.config, value) if is_path else value
    options |= {name: vars(arguments).pop(name) for name in offered if name in arguments}
    with as_usage_error():
        for group in groups:
            group.pick({name: options[name] for name in options if _owns(group, offered, name)})
    return arguments, options


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    """Treat a `TypeError` or `ValueError` from checking the user's choices as wrong usage."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise UsageError(str(error)) from error


def flag(name: str) -> str:
    """Return the flag of a parameter."""
    return "--" + name.replace("_", "-")


def heading(group: type[Parameters]) -> str:
    """Return the title of a group of parameters: the first line of its docstring, if it has one."""
    title = (group.__doc__ or "").split("\n")[0].rstrip(".")
    return "The method's own" if title.startswith(f"{group.__name__}(") else title


def default_text(declared: Parameter) -> str:
    """Return a parameter's default as it would be typed; empty if it has none."""
    default = declared.default
    if isinstance(default, bool):
        return "on" if default else "off"
    values = () if default is None else default if isinstance(default, tuple) else (default,)
    return ",".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)


def is_repeatable(declared: Parameter) -> bool:
    """Tell whether a parameter is a list of compound things, of which each flag gives one."""
    kind = declared.type
    members = get_args(kind)
    return get_origin(kind) is tuple and members[-1] is ... and "tuple" in str(members[0])


def _add_flags(
    parser: Parser, groups: Sequence[type[Parameters]], without: Collection[str]
) -> dict[str, Parameter]:
    offered: dict[str, Parameter] = {}
    for group in groups:
        section = parser.add_argument_group(heading(group))
        for name, declared in declarations(group).items():
            if name in offered or name in without:
                continue
            offered[name] = declared
            how: dict[str, Any]
            if declared.type in (bool, bool | None):
                how = {"action": argparse.BooleanOptionalAction}
            elif is_repeatable(declared):
                how = {"action": "append", "metavar": "SPEC"}
            else:
                unit = declared.unit.upper() if declared.unit.isalpha() else ""
                how = {"type": functools.partial(_from_text, declared), "metavar": unit or "VALUE"}
            section.add_argument(flag(name), default=argparse.SUPPRESS, help=_help(declared), **how)
    return offered


def _owns(group: type[Parameters], offered: dict[str, Parameter], name: str) -> bool:
    return name in offered and declarations(group).get(name) == offered[name]


def _help(declared: Parameter) -> str:
    sentences = [declared.meaning.rstrip(".")]
    if "'" in declared.accepts:
        sentences.append(f"Takes {declared.accepts}")
    if default := default_text(declared):
        sentences.append(f"Default: {default}")
    return (". ".join(sentences) + ".").replace("%", "%%")


def _from_text(declared: Parameter, text: str) -> Any:
    """Return the first reading of a flag's text that suits the declaration."""
    items = tuple(_scalar(item.strip()) for item in text.split(","))
    complaints = []
    for reading in (items, text) if len(items) > 1 else (items[0], text, items):
        try:
            return declared.check(reading)
        except (TypeError, ValueError) as error:
            complaints.append(error)
    # A value of the right type that is out of range says more than one of the wrong type.
    best = min(complaints, key=lambda error: isinstance(error, TypeError))
    raise argparse.ArgumentTypeError(str(best))


def _scalar(text: str) -> Any:
    if re.fullmatch(r"(\d+:){1,2}\d\d(\.\d+)?", text):  # [hours:]minutes:seconds
        return sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"none": None, "true": True, "false": False}.get(text.lower(), text)


def _unknown_argument(parser: Parser, unknown: list[str], method: str | None) -> str:
    flags = [word.split("=")[0] for word in unknown if word.startswith("-")]
    if not flags:
        return f"unexpected argument {unknown[0]!r}"
    name = flags[0].lstrip("-").replace("-", "_")
    known = [each.replace("-", "_") for each in re.findall(r"--([\w-]+)", parser.format_help())]
    meant, remark = option_hint(name, known)
    parts = [f"unknown option {flags[0]}" + (f" with method {method}" if method else "")]
    if meant:
        parts.append(f"try {flag(meant)}" + (f" ({remark})" if remark else ""))
    elif remark:
        parts.append(remark)
    if owners := _owners(name.removeprefix("no_"), method):
        parts.append(f"{flags[0]} belongs to other methods: {', '.join(owners)}")
    return "; ".join(parts)


def _owners(name: str, method: str | None) -> list[str]:
    """Return the methods that have an option, if this command lets the user choose one."""
    from stillscene.subtractor.options import methods_with

    return methods_with(name) if method else []
