"""The command line, built from the options that the site file shares."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from slopecast import __version__
from slopecast.site import (
    ALERTS,
    FLAG,
    FORECASTING,
    OPTIONS,
    PAPER,
    READING,
    REPLAYING,
    RUNNING,
    SENSORS,
    flag_of,
)


def _keys(*groups: str) -> list[str]:
    return [key for key, option in OPTIONS.items() if option.group in groups and key != "files"]


_OF_POINTS = ("box", "polygon", "min_coherence")
_INSTRUMENTS = [key for key in _keys(READING, SENSORS) if key not in _OF_POINTS]
_MODEL = [*_INSTRUMENTS, "horizon", "step", "as_of", "timezone", "out", "jobs"]
_COMMANDS = {
    "init": (
        "write a site file from what the data shows",
        [*_keys(READING, SENSORS), "horizon", "step", "expected", "timezone", "title"],
    ),
    "check": ("list a file's sensors and their faults", _keys(READING)),
    "alerts": (
        "judge the levels, and write the status",
        [*_keys(READING, SENSORS, ALERTS, RUNNING), "expected"],
    ),
    "forecast": (
        "write the status, forecasts and a report",
        _keys(READING, SENSORS, FORECASTING, ALERTS, RUNNING),
    ),
    "history": (
        "list the levels and forecasts as they were issued, beside what then happened",
        ["as_of", "timezone", "out"],
    ),
    "replay": (
        "run the plan over the record and compare other limits, with nothing sent",
        [*_INSTRUMENTS, *_keys(ALERTS, REPLAYING), "out", "title"],
    ),
    "test-message": ("send a test message to each destination", ["notify", "title"]),
    "backtest": (
        "score past forecasts against the baselines",
        [*_MODEL, "coverage", "method", "known_ahead"],
    ),
    "thresholds": (
        "find the rain and the drawdown beyond which the slope passes its limits on velocity",
        [*_INSTRUMENTS, "limits", "step", "as_of", "timezone", "out", "title"],
    ),
    "paper": ("write the published method's tables and figures", [*_MODEL, *_keys(PAPER)]),
}


def _add_options(parser: ArgumentParser, keys: list[str]) -> None:
    groups: dict[str, Any] = {}
    for key in keys:
        option = OPTIONS[key]
        if option.group not in groups:
            groups[option.group] = parser.add_argument_group(option.group)
        how = {"action": BooleanOptionalAction} if option.kind is FLAG else option.argparse
        text = option.help.replace("%", "%%")
        groups[option.group].add_argument(flag_of(key), *option.aliases, help=text, **how)


def _add_own_options(command: ArgumentParser, name: str) -> None:
    """Add the options that are no keys of the site file."""
    add = command.add_argument
    if name == "init":
        text = "the site file to write (default: site.toml)"
        add("--site", "--out", type=Path, metavar="FILE", help=text)
    else:
        text = (
            "a site file, which gives any option that is not given here; repeat it for more sites"
        )
        add("--site", type=Path, action="append", metavar="FILE", help=text)
    if name in ("alerts", "forecast"):
        text = "carry on the journal in the folder, after its site file was renamed or moved"
        add("--take-over", action="store_true", help=text)
    if name == "thresholds":
        text = "such as 5mm/day (default: each limit on velocity, or else the 90th percentile)"
        add("--speed", help=text)
        text = "of passing the speed, at the threshold (default: 0.5, or less if that misses most)"
        add("--chance", metavar="SHARE", help=text)
    if name == "paper":
        # A site file is data, and never names code to run.
        text = "a Python file to run, whose dict `models` names your own regressors"
        add("--models", type=Path, metavar="FILE", help=text)
    if name == "history":
        add("--only", nargs="+", action="extend", metavar="STATION", help="list only these")
        text = "also write history-runs.csv, history-levels.csv and history-forecasts.csv"
        add("--export", type=Path, metavar="FOLDER", help=text)


def build_parser() -> ArgumentParser:
    """Return the parser of all commands. Its result has only the options that were given."""
    parser = ArgumentParser(
        "slopecast", description="Forecast landslide displacement from monitoring records."
    )
    parser.add_argument("--version", action="version", version=__version__)
    add_command = parser.add_subparsers(dest="command", required=True).add_parser

    demo = add_command("demo", help="write a report on a simulated slope, with its data")
    demo.add_argument("--out", type=Path, default=Path("slopecast-demo"), metavar="FOLDER")
    for name, (summary, keys) in _COMMANDS.items():
        command = add_command(name, help=summary, description=summary, argument_default=SUPPRESS)
        files = OPTIONS["files"].help if "encoding" in keys else "site files, as with --site"
        command.add_argument("files", nargs="*", metavar="FILE", help=files)
        _add_own_options(command, name)
        _add_options(command, keys)
    return parser
