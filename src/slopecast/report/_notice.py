"""The short page that stands in for a report that no longer agrees with the status."""

from collections.abc import Sequence

import pandas as pd

from slopecast.monitor import Heading, Standing
from slopecast.report._html import render
from slopecast.report._text import HEALTH_WORDS, moment, verdict

_MOST_LISTED = 50


def render_notice(
    heading: Heading, standing: Standing, problems: Sequence[str], has_earlier_report: bool
) -> str:
    """Return a page with the levels alone. It needs no readings, so a failed run has one too."""
    troubled = standing.troubled
    has_faults = standing.areas is None and len(troubled) > 0
    tone, word = verdict(
        standing.level,
        is_incomplete=bool(problems) or has_faults,
        is_threatened=bool(standing.announcements),
    )
    return render(
        "notice.html",
        title=heading.title,
        standing=standing,
        tone=tone,
        verdict=word,
        sentences=problems,
        last_success=moment(pd.Timestamp(heading.last_success)),
        rows=list(troubled[:_MOST_LISTED].itertuples()),
        unlisted=max(len(troubled) - _MOST_LISTED, 0),
        health_words=HEALTH_WORDS,
        has_earlier_report=has_earlier_report,
    )
