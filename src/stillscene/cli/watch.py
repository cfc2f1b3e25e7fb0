"""`stillscene watch`: report the events of live cameras, a JSON line each."""

import json
import re
from pathlib import Path
from typing import Any

from stillscene.cli.options import as_usage_error, parse
from stillscene.cli.settings_file import beside, read_settings
from stillscene.cli.terminal import (
    COMPLETE,
    FAILED,
    PARTIAL,
    Parser,
    UsageError,
    say,
    say_crossings,
    sigterm_as_ctrl_c,
)
from stillscene.jobs.live import Camera, Line, check_names, watch
from stillscene.jobs.live.camera import GROUPS, NOT_OFFERED
from stillscene.parameters import declarations

_PATHS = {
    key for group in GROUPS for key, each in declarations(group).items() if each.unit == "path"
}
_LAYOUT = "each camera needs a table such as [cameras.yard], with a url"


def run(parser: Parser, argv: list[str]) -> int:
    """Watch until stopped, then say what became of each camera's frames."""
    cameras = _parse(parser, argv)
    with sigterm_as_ctrl_c():
        tallies = watch(cameras, _print, note=say)

    for name, tally in tallies.items():
        say(
            f"{name}: frames examined {tally.frames:,}, dropped {tally.dropped:,}, "
            f"damaged {tally.damaged:,}; events {tally.events:,}; times lost {tally.losses:,}"
        )
        say_crossings(tally.crossings, f"{name}: ")
    unwatched = [tally.failed or (tally.losses and not tally.frames) for tally in tallies.values()]
    if all(unwatched):
        return FAILED
    return PARTIAL if any(unwatched) or any(each.errors for each in tallies.values()) else COMPLETE


def _print(line: Line) -> None:
    print(json.dumps(line), flush=True)


def _parse(parser: Parser, argv: list[str]) -> list[Camera]:
    parser.usage = "stillscene watch CAMERA... [options]"
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="CAMERA",
        help="An RTSP or HTTP address or a device, each perhaps as NAME=ADDRESS; or a TOML file of "
        "cameras. ${VARIABLE} in an address is taken from the environment.",
    )
    # Settings files are read here, because a camera's own settings outrank those that it shares.
    early = Parser(prog=parser.prog, add_help=False, allow_abbrev=False)
    early.add_argument("--config", type=Path)
    early.add_argument("--method")
    chosen, rest = early.parse_known_args(argv)
    paths = [Path(word) for word in rest if _is_settings_file(word)]
    common, listed = _read_file(chosen.config) if chosen.config else ({}, {})
    files = [({}, listed), *map(_read_file, paths)]

    methods = [chosen.method, *(shared.get("method") for shared, _ in files), common.get("method")]
    method = [f"--method={name}" for name in methods if name][:1]
    arguments, flags = parse(parser, method + rest, *GROUPS, detector=True, without=NOT_OFFERED)
    if not chosen.method:
        del flags["method"]

    cameras = []
    for shared, tables in files:
        for name, table in tables.items():
            options = common | shared | table | flags
            cameras.append(_camera(options.pop("url"), name, options))
    for word in arguments.sources:
        if not _is_settings_file(word):
            named = re.fullmatch(r"(?s)(?!video=)([^:/@=]+)=(.*)", word)
            address, given_name = (named[2], named[1]) if named else (word, None)
            cameras.append(_camera(address, given_name, common | flags))
    with as_usage_error():
        check_names(cameras)
    return cameras


def _is_settings_file(word: str) -> bool:
    return word.lower().endswith(".toml") and "://" not in word and not word.startswith("-")


def _camera(address: str, name: str | None, options: dict[str, Any]) -> Camera:
    try:
        return Camera(address, name, **options)
    except (TypeError, ValueError) as error:
        raise UsageError(f"Camera {name!r}: {error}" if name else str(error)) from None


def _read_file(path: Path) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return a file's shared settings, and each camera's own by its name."""

    def settings(table: dict[str, Any]) -> dict[str, Any]:
        spelt = {key.replace("-", "_"): value for key, value in table.items()}
        return {key: beside(path, item) if key in _PATHS else item for key, item in spelt.items()}

    shared = read_settings(path)
    tables = shared.pop("cameras", {})
    if not isinstance(tables, dict) or "camera" in shared or "url" in shared:
        raise UsageError(f"{path}: {_LAYOUT}.")
    cameras = {}
    for name, table in tables.items():
        table = {"url": table} if isinstance(table, str) else table
        if not isinstance(table, dict) or not isinstance(table.get("url"), str):
            raise UsageError(f"{path}: {_LAYOUT}, unlike {name!r}.")
        cameras[name] = settings(table)
    return settings(shared), cameras
