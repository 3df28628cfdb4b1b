"""The page, the table and the site file's lines for a site's thresholds."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from slopecast.alerts import LEVELS
from slopecast.monitor import as_csv
from slopecast.records import SECONDS_PER_DAY
from slopecast.report import _threshold_text as text
from slopecast.report._html import render
from slopecast.report._text import moment
from slopecast.report._threshold_charts import chance_chart, record_chart
from slopecast.thresholds import RAIN, SIGNIFICANT, Steps, Threshold, Verdict

_PERIOD_UNITS = {"D": SECONDS_PER_DAY, "h": 3600, "min": 60, "s": 1}


def _period(site: Steps, steps: int) -> str:
    """Spell so many steps as a site file does. Months become whole days."""
    days = steps * site.days
    seconds = max(round(SECONDS_PER_DAY * (round(days) if site.days > 7 else days)), 1)
    return next(f"{seconds // n}{unit}" for unit, n in _PERIOD_UNITS.items() if seconds % n == 0)


def _rows(site: Steps, threshold: Threshold) -> Iterator[dict[str, Any]]:
    """Yield a row of `thresholds.csv` for each trigger."""
    limit, score, season = threshold.limit, threshold.score, threshold.season_score
    for trigger, row in threshold.model.thresholds_.iterrows():
        is_offered = trigger in threshold.offered.index
        yield {
            "level": limit.level,
            "speed": limit.speed,
            "speed_unit": text.speed_unit(site),
            "speed_period": _period(site, site.span(limit.days)),
            "sensor": row["sensor"],
            "quantity": "sum" if trigger == RAIN else "fall",
            "supported": is_offered,
            "threshold": float(f"{row['threshold']:.3g}") if is_offered else None,
            "unit": site.readings.units[row["sensor"]],
            "period": _period(site, row["period_steps"]) if is_offered else None,
            "period_days": row["period_steps"] * site.days if is_offered else None,
            "delay_days": row["delay_steps"] * site.days if is_offered else None,
            "highest_seen": row["highest"] if is_offered else None,
            "chance": threshold.model.chance,
            "p_value": row["p_value"],
            "scored_from": site.clock.time(site.time[threshold.steps[-score.steps]]),
            **asdict(score),
            "time_above": score.time_above,
            "season_hits": season.hits,
            "season_false_alarms": season.false_alarms,
            "season_time_above": season.time_above,
            "finding": " ".join([text.finding(site, threshold), *text.cautions(site, threshold)]),
        }


def _site_lines(table: pd.DataFrame) -> str:
    """Return a `[[limits]]` table for each sensor and period that has a threshold."""
    blocks = []
    keys = ["sensor", "quantity", "period"]
    for (sensor, quantity, period), rows in table[table["supported"]].groupby(keys, sort=False):
        lines = ["[[limits]]", f"sensor = {json.dumps(sensor, ensure_ascii=False)}"]
        lines += ['quantity = "fall"'] * (quantity == "fall") + [f'period = "{period}"']
        sizes = rows.groupby("level")["threshold"].min().reindex(LEVELS).dropna()
        # Limits must rise with the level. One that does not is covered by the level above it.
        for at, (level, size) in enumerate(sizes.items()):
            if (size < sizes.iloc[at + 1 :]).all():
                lines.append(f"{level} = {size:g}")
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)


def _section(site: Steps, threshold: Threshold) -> dict[str, Any]:
    chart, foot = chance_chart(site, threshold)
    return {
        "level": threshold.limit.level,
        "heading": text.heading(site, threshold),
        "is_supported": threshold.verdict == Verdict.SUPPORTED,
        "finding": text.finding(site, threshold),
        "cautions": list(text.cautions(site, threshold)),
        "chart": chart,
        "foot": foot,
        "record": record_chart(site, threshold),
        "scores": {"Threshold": threshold.score, "Season alone": threshold.season_score},
        "since": moment(
            site.clock.time(site.time[threshold.steps[-threshold.score.steps]]), site.clock
        ),
        "triggers": threshold.model.thresholds_.to_dict("records"),
    }


def threshold_lines(site: Steps, thresholds: Sequence[Threshold]) -> Iterator[str]:
    """Yield what the console says of each threshold."""
    for threshold in thresholds:
        yield f"{threshold.limit.level}, at {text.heading(site, threshold)}:"
        said = [text.finding(site, threshold), *text.cautions(site, threshold)]
        said.append(text.later_score(threshold))
        yield from ("  " + line.replace("\N{NO-BREAK SPACE}", " ") for line in said)


def threshold_files(
    title: str, site: Steps, thresholds: Sequence[Threshold], problems: Sequence[str]
) -> dict[str, bytes]:
    """Return `thresholds.csv`, `thresholds.toml` and `thresholds.html`."""
    table = pd.DataFrame([row for one in thresholds for row in _rows(site, one)])
    lines = _site_lines(table)
    page = render(
        "thresholds.html",
        title=title,
        sections=[_section(site, threshold) for threshold in thresholds],
        lines=lines,
        span=[moment(site.clock.time(time), site.clock) for time in site.time[[0, -1]]],
        step=text.length(site, 1),
        longest=text.length(site, site.history),
        n_stations=site.moved.shape[1],
        notes=site.notes,
        significant=SIGNIFICANT,
        sentences=problems,
    )
    return {
        "thresholds.csv": as_csv(table),
        "thresholds.toml": lines.encode(),
        "thresholds.html": page.encode(),
    }
