"""The command's options."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any

from slopecast import __version__

_NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number of at least 1, not {text!r}")
    return int(text)


def _reading_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="CSV, TSV, TOA5, Excel or Parquet; several are joined",
    )
    add = parser.add_argument_group("reading (needed only if the file is ambiguous)").add_argument
    add("--time", metavar="COLUMN", help="the column of times")
    add("--station", metavar="COLUMN", help="the column of station names in a long table")
    add("--dayfirst", action=BooleanOptionalAction, help="whether 01/02/2024 is 1 February")
    add("--date-format", metavar="FORMAT", help="such as %%d%%m%%Y")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    add(
        "--missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="VALUE",
        help="more marks or values that stand for a gap",
    )
    add("--encoding", help="such as cp1251")
    add("--sheet", help="the sheet of a workbook")
    return parser


def _model_options() -> ArgumentParser:
    parser = ArgumentParser(add_help=False)
    add = parser.add_argument_group("forecasting").add_argument
    add(
        "--target",
        "--targets",
        required=True,
        **_NAMES,
        help="what to forecast; several columns, or a pattern such as 'GNSS*', become stations",
    )
    add("--horizon", type=_count, default=1, metavar="N", help="steps ahead (default: 1)")
    add(
        "--triggers",
        "--trigger",
        nargs="*",
        action="extend",
        metavar="COLUMN",
        help="other sensors to use (default: all)",
    )
    add("--step", help="resample to this step, such as D, W, 14D or MS")
    add(
        "--method",
        choices=["default", "paper"],
        default="default",
        help="'paper' is VMD-SSA-LSTM, which takes minutes",
    )
    add("--level", type=float, default=0.9, help="of the intervals (default: 0.9)")
    add = parser.add_argument_group("preparing").add_argument
    add("--sums", **_NAMES, help="amounts to add up over a step (default: those like rain)")
    add(
        "--restart",
        metavar="MM-DD",
        help="the day on which the targets and rain totals are set to zero each year",
    )
    add(
        "--offset",
        nargs="+",
        action="extend",
        default=[],
        metavar="[STATION=]DATE",
        help="when a sensor was moved",
    )
    return parser


def build_parser() -> ArgumentParser:
    """Return the parser of all commands."""
    parser = ArgumentParser(
        "slopecast", description="Forecast landslide displacement from monitoring records."
    )
    parser.add_argument("--version", action="version", version=__version__)
    add_command = parser.add_subparsers(dest="command", required=True).add_parser
    reading, modelling = _reading_options(), _model_options()

    demo = add_command("demo", help="write a report on a simulated slope")
    demo.add_argument("--out", type=Path, default=Path("slopecast-demo"), metavar="FOLDER")
    add_command("check", parents=[reading], help="list a file's sensors and their faults")
    backtest = add_command(
        "backtest", parents=[reading, modelling], help="score past forecasts against the baselines"
    )
    backtest.add_argument("--out", type=Path, metavar="FOLDER", help="write backtest.csv here")
    forecast = add_command(
        "forecast", parents=[reading, modelling], help="write forecasts, alerts and a report"
    )
    forecast.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    add = forecast.add_argument_group("alerts").add_argument
    add(
        "--limit",
        nargs="+",
        action="extend",
        default=[],
        metavar="LEVEL=SPEED",
        help="velocity limits a day, such as warning=5 alarm=20",
    )
    add(
        "--min-stations",
        type=_count,
        default=1,
        metavar="K",
        help="stations that must agree on a warning",
    )
    add(
        "--as-of",
        metavar="DATE",
        help="the present time, so that a silent site shows as no_data; later rows are ignored",
    )
    return parser
