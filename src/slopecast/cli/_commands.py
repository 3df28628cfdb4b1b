"""What each command does. Heavy modules load only in the commands that need them."""

from pathlib import Path
from typing import Any

from slopecast import site
from slopecast.cli._console import LEVEL_REACHED, MISTAKE, SUCCESS, complain, on_terminal, progress
from slopecast.records import resolve, show_time

Given = dict[str, Any]


def _settings(given: Given) -> site.Settings:
    """Read the site file, if there is one, and lay the command line over it."""
    path, files = given.pop("site", None), given.pop("files", [])
    if path is None and len(files) == 1 and files[0].lower().endswith(".toml"):
        path = Path(files.pop())
    stored = site.Settings() if path is None else site.read_site_file(path)
    settings = stored.overridden(given | ({"files": files} if files else {}))
    if not settings.files:
        raise ValueError("Name a file to read, or a site file with --site.")
    return settings


def _finish(problems: list[str]) -> int:
    for problem in problems:
        complain("error", problem)
    return MISTAKE if problems else SUCCESS


def _run(settings: site.Settings, with_forecast: bool) -> int:
    from slopecast.alerts import Level

    outcome = site.run_site(settings, with_forecast=with_forecast, progress=progress)
    print(*outcome.notes, *outcome.headlines, sep="\n")
    print(f"The site's level is {outcome.level}.")
    print(f"Wrote {', '.join(path.name for path in outcome.files)} in {settings.out}.")
    status = _finish(outcome.problems)
    if settings.fail_on == Level.NO_DATA:
        is_reached = outcome.levels != {Level.NORMAL}
    else:
        is_reached = settings.fail_on is not None and outcome.level >= settings.fail_on
    return LEVEL_REACHED if is_reached else status


def alerts(given: Given) -> int:
    """Write the levels and the status."""
    return _run(_settings(given), with_forecast=False)


def forecast(given: Given) -> int:
    """Write the levels, the status, the forecasts and the report."""
    return _run(_settings(given), with_forecast=True)


def demo(given: Given) -> int:
    """Simulate a site, and run it."""
    progress("Simulating a slope")
    return _run(site.write_demo(given["out"]), with_forecast=True)


def init(given: Given) -> int:
    """Write a site file, but never over one."""
    path = given.pop("site", Path("site.toml"))
    if path.exists():
        raise ValueError(f"{path} is already there. Name another with --site.")
    text = site.site_template(_settings(given), path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}. Check it, add your limits, and run: slopecast forecast --site {path}")
    return SUCCESS


def check(given: Given) -> int:
    """Describe each file and list its faults."""
    from slopecast.preparation import check_data

    problems: list[str] = []
    for path, table in site.read_files(_settings(given), problems).items():
        found = resolve(table)
        span = " to ".join(map(show_time, (found.times.min(), found.times.max())))
        stations = found.stations
        where = "" if stations is None else f", {len(stations)} stations in {found.station!r}"
        print(f"{path.name}: {len(table)} rows from {span}{where}")
        print(*table.attrs["changes"], *found.repairs, sep="\n")
        summary = found.describe()
        if len(numeric := summary.index.intersection(table.select_dtypes("number").columns)):
            summary = summary.join(table[numeric].agg(["count", "min", "mean", "max"]).T)
        print(summary.to_string(float_format="{:.6g}".format, na_rep=""), end="\n\n")
        faults = check_data(table)
        for row in faults.to_dict("records"):
            name = row["column"] if stations is None else f"{row['station']}, {row['column']}"
            print(f"{name}: {row['fault']} ({row['count']}). {row['detail']}")
        if faults.empty:
            print("No faults were found.")
    return _finish(problems)


def _prepared(settings: site.Settings) -> tuple[site.Site, Any, str]:
    """Return the site, its table for forecasting and the target, and print every repair."""
    prepared = site.prepare_site(settings)
    table, target = prepared.for_forecast()
    print(*table.attrs["changes"], site.roles_line(prepared), sep="\n")
    return prepared, table, target


def backtest(given: Given) -> int:
    """Print the scores of past forecasts."""
    from slopecast.model_selection import score_backtest
    from slopecast.monitor import as_csv, backtest_coverage, backtest_recent, write_files

    settings = _settings(given)
    prepared, table, target = _prepared(settings)
    progress("Backtesting")
    known_ahead = site.choose(settings.known_ahead, prepared.triggers)
    model = site.make_model(settings, target, prepared.triggers).set_params(known_ahead=known_ahead)
    result = backtest_recent(model, table)
    if known_ahead:
        print(f"These scores assume a perfect forecast of {', '.join(known_ahead)}.")
    unit = result["unit"].iloc[0] or "the target's unit"
    print(f"{len(result)} forecasts from {show_time(result['origin'].min())} on; errors in {unit}")
    print(score_backtest(result).to_string(float_format="{:.4g}".format))
    print(
        f"The {settings.level:.0%} intervals held {backtest_coverage(result):.0%} of the readings."
    )
    if settings.out:
        write_files(settings.out, {"backtest.csv": as_csv(result)})
    return _finish(prepared.problems)


def paper(given: Given) -> int:
    """Write the published method's tables and figures."""
    from slopecast.studies import reproduce_paper

    settings = _settings(given)
    if settings.out is None:
        raise ValueError("Name a folder for the outputs with --out.")
    prepared, table, target = _prepared(settings)
    options: dict[str, Any] = {
        "history": settings.history,
        "test_size": settings.test_size,
        "train_on": settings.train_on,
        "n_sparrows": settings.sparrows,
        "n_generations": settings.generations,
        "max_epochs": settings.epochs,
        "random_state": settings.seed,
    }
    results = reproduce_paper(
        table,
        target,
        horizon=settings.horizon,
        step=settings.step,
        triggers=prepared.triggers,
        known_ahead=site.choose(settings.known_ahead, prepared.triggers),
        n_jobs=site.n_jobs(settings),
        progress=on_terminal(),
        **{name: value for name, value in options.items() if value is not None},
    )
    print(results)
    print(f"Wrote {', '.join(results.write(settings.out))} in {settings.out}.")
    return _finish(prepared.problems)
