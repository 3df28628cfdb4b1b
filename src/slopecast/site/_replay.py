"""Replay a site's plan over its record. No journal is opened, and nothing is sent."""

from dataclasses import dataclass, replace

from slopecast import monitor, report
from slopecast.alerts import Replay, replay_alerts
from slopecast.records import resolve
from slopecast.site._plan import for_those_expected
from slopecast.site._prepare import prepare_site
from slopecast.site._present import read_time
from slopecast.site._run import has_points
from slopecast.site._settings import Settings


@dataclass(frozen=True)
class SiteReplay:
    """A replay, the contents of its files, and what there is to say of the site's."""

    replay: Replay
    files: dict[str, bytes]
    notes: list[str]
    problems: list[str]


def replay_site(settings: Settings) -> SiteReplay:
    """Replay the plan and its candidates up to `as_of`, or else to the newest reading."""
    if has_points(settings):
        raise ValueError("An InSAR product cannot be replayed. Use --as-of to judge it at a date.")
    site = prepare_site(settings, with_candidates=True)
    names = [*site.table[site.station].unique(), *site.gauges]
    rules = for_those_expected(site.rules, names, monitor.Memory.of(None))
    rules = replace(rules, as_of=None if settings.as_of is None else rules.as_of)
    events = [read_time(event, site.table.index, settings) for event in settings.events]
    replay = replay_alerts(
        site.table,
        site.judged,
        station=site.station,
        events=events,
        grace=settings.grace or 0,
        candidates=site.candidates,
        **rules,
    )
    clock = resolve(site.table).clock
    page = report.render_replay(
        replay, settings.heading, clock, rules, site.problems, settings.grace
    )
    tables = {
        "replay.csv": replay.comparison,
        "replay-episodes.csv": replay.episodes,
        "replay-events.csv": replay.leads,
        "replay-speeds.csv": replay.speeds.reset_index(),
    }
    files = {name: monitor.as_csv(table) for name, table in tables.items()}
    files["replay.html"] = page.encode()
    return SiteReplay(replay, files, site.table.attrs["changes"], site.problems)
