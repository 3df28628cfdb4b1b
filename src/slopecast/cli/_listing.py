"""What the command prints of a site's levels and of its history."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from slopecast import monitor
from slopecast.alerts import Replay

# Of a longer list the console gets only the most urgent, or the newest.
_MOST_STATIONS, _MOST_ROWS = 20, 40


def level_lines(standing: monitor.Standing) -> Iterator[str]:
    """Yield each station's level, or a region's counts and areas, and then the site's."""
    rows = standing.stations
    if standing.areas is not None:
        counts = ", ".join(f"{count} {level}" for level, count in standing.counts.items())
        yield f"Points: {counts}. Moving areas: {len(standing.areas)}."
        yield from standing.areas[:_MOST_STATIONS]
    elif standing.failure:
        held = rows[rows["level"] != "no_data"][:_MOST_STATIONS]
        yield from (f"{row.station}: {row.level}, held." for row in held.itertuples())
    else:
        shown = rows if len(rows) <= _MOST_STATIONS else rows[rows["level"] != "normal"]
        yield from (f"{row.station}: {row.level}. {row.reason}" for row in shown.itertuples())
        if normal := len(rows) - len(shown):
            yield f"{normal} stations are normal."
    yield from (one.sentence for one in standing.announcements)
    yield f"The site's level is {standing.level}."
    if standing.action:
        yield f"Action: {standing.action}"


def replay_lines(replay: Replay) -> Iterator[str]:
    """Yield the site's episodes, misses and time raised, under the plan and each candidate."""
    table = replay.comparison
    if replay.leads.empty:
        table = table.drop(columns=["false_starts", "missed_events", "least_lead"])
        yield "No events were stated, so no start can be called true or false. Use --events."
    shares = dict.fromkeys(["time_raised", "time_no_data"], "{:.1%}".format)
    yield table.to_string(index=False, formatters=shares, float_format="{:.3g}".format, na_rep="")


def only(history: monitor.History, names: Collection[str]) -> monitor.History:
    """Return the history of these stations; of all, if none is named."""
    if not names:
        return history
    changes, forecasts = (t[t["station"].isin(names)] for t in (history.changes, history.forecasts))
    if changes.empty and forecasts.empty:
        raise ValueError(
            f"The journal has nothing on {', '.join(names)}. Check the name; a satellite's point "
            "is there only once it has been anything but normal."
        )
    return replace(history, changes=changes, forecasts=forecasts)


def _when(time: Any) -> str:
    return str(time).replace("T00:00:00", "").replace("T", " ")


def _state(row: Any) -> str:
    health = "" if row.health in ("ok", None) else f" ({row.health})"
    return f"{row.level}{health}"


def _change_lines(changes: pd.DataFrame, with_before: bool) -> Iterator[str]:
    for row in changes.itertuples():
        was = f", was {row.level_before}" if with_before and row.level_before else ""
        line = f"  {_when(row.as_of)}  {row.station}: {_state(row)}{was}."
        yield f"{line} {row.reason}" if row.reason else line


def _forecast_lines(forecasts: pd.DataFrame) -> Iterator[str]:
    shown = forecasts.assign(**{key: forecasts[key].map(_when) for key in ("origin", "date")})
    is_within = shown["actual"].between(shown["lower"], shown["upper"])
    shown["within"] = is_within.map({True: "yes", False: "NO"}).where(shown["actual"].notna(), "")
    columns = [
        "station",
        "origin",
        "date",
        "start",
        "forecast",
        "lower",
        "upper",
        "actual",
        "within",
    ]
    yield shown[[*columns, "unit"]].to_string(index=False, na_rep="", float_format="{:.6g}".format)


def _on_the_day(history: monitor.History) -> Iterator[str]:
    last, levels = history.runs.iloc[-1], history.levels
    yield f"The last run by then was as of {_when(last['as_of'])}, issued {_when(last['ran_at'])}."
    failed = ", and the run failed" if last["outcome"] == "failed" else ""
    yield f"The site's level was {last['level']}{failed}."
    yield from (f"  Problem: {problem}" for problem in last["problems"].splitlines())
    yield "Each station as last judged, with when and why it came to that:"
    yield from _change_lines(levels[:_MOST_ROWS], with_before=False)
    if len(history.forecasts):
        # A forecast that was issued again unchanged keeps the number of its first run.
        issued = history.forecasts
        run = issued["run"].max()
        yield "The last forecast by then, and what happened:"
        yield from _forecast_lines(issued[issued["last_run"] >= run][:_MOST_ROWS])


def _overview(history: monitor.History) -> Iterator[str]:
    runs, changes = history.runs, history.changes
    first, last = (_when(time) for time in runs["as_of"].iloc[[0, -1]])
    yield f"{len(runs)} runs, from {first} to {last}. The last gave {runs['level'].iloc[-1]}."
    if len(failed := runs[runs["outcome"] == "failed"]):
        yield f"{len(failed)} failed, the last at {_when(failed['ran_at'].iloc[-1])}."
    yield f"Changes of level or health: {len(changes)}."
    yield from _change_lines(changes[-_MOST_ROWS:], with_before=True)
    scored = history.forecasts.dropna(subset="actual")
    yield f"Forecasts: {len(history.forecasts)} issued, {len(scored)} with a known outcome."
    if len(scored):
        yield from _forecast_lines(scored[-_MOST_ROWS:])
        yield "By steps ahead; a bias below 0 is too little movement:"
        yield monitor.score_issued(scored).to_string(float_format="{:.3g}".format)


def history_lines(history: monitor.History, as_of: str | None) -> Iterator[str]:
    """Yield what stood at a time, or else an overview."""
    if history.runs.empty:
        yield f"There was no run up to {as_of}."
        return
    yield from _overview(history) if as_of is None else _on_the_day(history)
    if max(len(history.changes), len(history.forecasts)) > _MOST_ROWS:
        yield f"A list shows at most {_MOST_ROWS} rows. Narrow it with --only, or use --export."


def history_files(history: monitor.History) -> dict[str, bytes]:
    """Return the whole history as CSV."""
    tables = {"runs": history.runs, "levels": history.changes, "forecasts": history.forecasts}
    return {
        f"history-{name}.csv": monitor.as_csv(table.infer_objects())
        for name, table in tables.items()
    }
