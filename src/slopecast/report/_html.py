"""Fill the page's templates. Whatever they are given is escaped, unless it is our own Markup."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from slopecast import __version__
from slopecast.report import _text

_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# The next piece of a word that is too long for a column of a table.
_LONG_WORD = re.compile(r"(\S{10})(?=\S{10})")


def _prose(text: Any) -> Markup:
    """Escape text, so that a very long name can break across lines, and a date cannot."""
    breakable = Markup("<wbr>").join(filter(None, _LONG_WORD.split(str(text))))
    return Markup(_DATE.sub(r"<time>\g<0></time>", str(breakable)))


def _stress(sentence: Markup, unit: str) -> Markup:
    """Set a sentence's first amount in this unit in bold."""
    amount = rf"[\d.]+ {re.escape(escape(unit))}²?"
    return Markup(re.sub(amount, r"<b>\g<0></b>", str(sentence), count=1))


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
    for name in ("amount", "cell", "chance", "counted", "fixed", "listed", "moment", "number"):
        environment.filters[name] = getattr(_text, name)
    environment.filters["prose"] = _prose
    environment.filters["stress"] = _stress
    environment.globals["pick"] = lambda table, keys: [table[key] for key in keys]
    environment.globals["version"] = __version__
    return environment


def render(template: str, **values: Any) -> str:
    """Return a template of the folder `templates`, filled with `values`."""
    return _environment().get_template(template).render(**values)
