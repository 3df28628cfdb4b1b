"""Fill the templates, and write the notice: the barest page, which stands in for a report.

Whatever a template is given is escaped, unless it is our own Markup.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from slopecast import __version__
from slopecast.monitor import Heading, Standing
from slopecast.records import as_list
from slopecast.report import _text
from slopecast.report._text import HEALTH_WORDS, RAISED, moment, verdict

_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# The next piece of a long name: up to an underscore, or as much as a column of a table can take.
_LONG_WORD = re.compile(r"([^\s_]{,19}_+(?=\S{8})|[^\s_]{10}(?=[^\s_]{10}))")
_TEXT_FILTERS = ("amount", "chance", "counted", "fixed", "listed", "moment", "number", "text_width")
_MOST_LINKS, _LINKS_WIDTH = 6, 90
_MOST_LISTED = 50


def _prose(text: Any) -> Markup:
    """Escape text, so that a very long name can break across lines, and a date cannot."""
    breakable = Markup("<wbr>").join(filter(None, _LONG_WORD.split(str(text))))
    return Markup(_DATE.sub(r"<time>\g<0></time>", str(breakable)))


def _fitting(stations: Sequence[Any]) -> Sequence[Any]:
    """Return the first stations, as many as can be named in about a line."""
    widths = accumulate(_text.text_width(station.name) for station in stations[:_MOST_LINKS])
    return stations[: max(sum(width <= _LINKS_WIDTH for width in widths), 1)]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {name: getattr(_text, name) for name in _TEXT_FILTERS}
    environment.filters |= {"prose": _prose, "fitting": _fitting, "as_list": as_list}
    environment.globals |= {"version": __version__, "health_words": HEALTH_WORDS, "levels": RAISED}
    environment.globals["pick"] = lambda table, keys: [table[key] for key in keys]
    return environment


def render(template: str, **values: Any) -> str:
    """Return a template of the folder `templates`, filled with `values`."""
    return _environment().get_template(template).render(**values)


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
        has_earlier_report=has_earlier_report,
    )
