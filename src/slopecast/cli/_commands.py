"""What each command does. Heavy modules load only in the commands that need them."""

import runpy
from dataclasses import replace
from pathlib import Path
from typing import Any

from slopecast import monitor, site
from slopecast.cli._console import (
    LEVEL_REACHED,
    MISTAKE,
    SUCCESS,
    complain,
    on_terminal,
    progress,
    say,
    show_if_unexpected,
)
from slopecast.cli._listing import history_files, history_lines, level_lines, only, replay_lines
from slopecast.records import resolve, show_time

Given = dict[str, Any]


def _overridden(stored: site.Settings, given: Given) -> site.Settings:
    options = {key: value for key, value in given.items() if key in site.OPTIONS}
    if not options.get("files"):
        options.pop("files", None)
    return replace(stored.overridden(options), take_over=given.get("take_over", False))


def _settings(given: Given, needs_files: bool = True) -> site.Settings:
    """Read the site file, if there is one, and lay the command line over it."""
    stored = site.read_site_file(given["site"]) if "site" in given else site.Settings()
    settings = _overridden(stored, given)
    if needs_files and not settings.files:
        raise ValueError("Name a file to read, or a site file with --site.")
    return settings


def _finish(problems: list[str]) -> int:
    for problem in problems:
        complain("error", problem)
    return MISTAKE if problems else SUCCESS


def _run(settings: site.Settings, with_forecast: bool, mistake: Exception | None = None) -> int:
    result = site.run_site(
        settings, with_forecast=with_forecast, progress=progress, mistake=mistake
    )
    standing = result.standing
    say(*result.notes, *level_lines(standing))
    if result.files:
        print(f"Wrote {', '.join(result.files)} in {result.folder}.")
    show_if_unexpected(result.error)
    status = _finish(result.problems)
    if settings.fail_on == "no_data":
        is_reached = {standing.level, *standing.counts} != {"normal"}
    else:
        is_reached = settings.fail_on is not None and standing.level >= settings.fail_on
    return LEVEL_REACHED if is_reached else status


def _run_as_given(given: Given, with_forecast: bool) -> int:
    """Run a site. A mistake in its site file is a failed run, since nobody may be watching."""
    try:
        settings = _settings(given)
    except Exception as mistake:
        if "site" not in given:
            raise
        # A mistake on the command line is raised again here.
        salvaged = _overridden(site.salvage_site_file(given["site"]), given)
        return _run(site.as_last_run(salvaged), with_forecast, mistake)
    return _run(settings, with_forecast)


def alerts(given: Given) -> int:
    """Write the levels and the status."""
    return _run_as_given(given, with_forecast=False)


def forecast(given: Given) -> int:
    """Write the levels, the status, the forecasts and the report."""
    return _run_as_given(given, with_forecast=True)


def history(given: Given) -> int:
    """List what was issued, and what then happened."""
    settings = _settings(given, needs_files=False)
    problems: list[str] = []
    found = only(site.site_history(settings, problems), given.get("only", ()))
    print(*history_lines(found, settings.as_of), sep="\n")
    if "export" in given:
        monitor.write_files(given["export"], history_files(found))
    return _finish(problems)


def replay(given: Given) -> int:
    """Print how the plan and its candidates would have done, and write the tables and the page."""
    settings = _settings(given)
    progress("Replaying")
    found = site.replay_site(settings)
    say(*found.notes, *replay_lines(found.replay))
    if settings.out:
        monitor.write_files(settings.out, found.files)
        print(f"Wrote {', '.join(found.files)} in {settings.out}.")
    else:
        print("Name a folder with --out for the page and the tables.")
    return _finish(found.problems)


def test_message(given: Given) -> int:
    """Send a test message to each destination, and change nothing."""
    settings = _settings(given, needs_files=False)
    destinations = monitor.find_destinations(site.notify_variables(settings))
    if not destinations:
        raise ValueError("There is no destination. Put its URL in the variable SLOPECAST_NOTIFY.")
    problems = []
    for destination in destinations:
        if cause := monitor.send_test(settings.heading or "slopecast", destination):
            problems.append(f"The test to {destination.name} may not have arrived: {cause}")
        else:
            print(f"Sent a test to {destination.name}.")
    return _finish(problems)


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
        say(*table.attrs["changes"], *found.repairs)
        summary = found.describe()
        if len(numeric := summary.index.intersection(table.select_dtypes("number").columns)):
            summary = summary.join(table[numeric].agg(["count", "min", "mean", "max"]).T)
        print(summary.to_string(float_format="{:.6g}".format, na_rep=""), end="\n\n")
        faults = check_data(table, merge_outages=True)
        for row in faults.to_dict("records"):
            name = ", ".join(dict.fromkeys(str(row[k]) for k in ("station", "column") if k in row))
            print(f"{name}: {row['fault']} ({row['count']}). {row['detail']}")
        if faults.empty:
            print("No faults were found.")
    return _finish(problems)


def _prepared(settings: site.Settings) -> tuple[site.PreparedSite, Any, str]:
    """Return the site, its table for forecasting and the target, and print every repair."""
    prepared = site.prepare_site(settings)
    table, target = prepared.for_forecast()
    say(*table.attrs["changes"], site.roles_line(prepared))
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
    held = backtest_coverage(result)
    print(f"The {settings.coverage:.0%} intervals held {held:.0%} of the readings.")
    if settings.out:
        write_files(settings.out, {"backtest.csv": as_csv(result)})
    return _finish(prepared.problems)


def thresholds(given: Given) -> int:
    """Write the thresholds on rain and drawdown."""
    lines, problems = site.site_thresholds(_settings(given), given, progress)
    say(*lines)
    return _finish(problems)


def _own_models(path: Path) -> Any:
    if not path.is_file():
        raise ValueError(f"--models names {path}, which is not a file.")
    if (models := runpy.run_path(str(path)).get("models")) is None:
        raise ValueError(f'{path} must define a dict, as in models = {{"ridge": Ridge()}}.')
    return models


def paper(given: Given) -> int:
    """Write the published method's tables and figures."""
    from slopecast.studies import reproduce_paper

    settings = _settings(given)
    if settings.out is None:
        raise ValueError("Name a folder for the outputs with --out.")
    prepared, table, target = _prepared(settings)
    options: dict[str, Any] = {
        "history": settings.history,
        "models": _own_models(given["models"]) if "models" in given else None,
        "n_seeds": settings.seeds,
        "n_splits": settings.periods,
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
    print(f"Wrote {', '.join(results.write(settings.out, settings.formats))} in {settings.out}.")
    return _finish(prepared.problems)
