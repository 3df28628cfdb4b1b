"""The words of a column's name, and the units that monitoring files use."""

import re
import unicodedata
from typing import Any

# A lone small letter and a lone capital are one symbol, as in "dH".
_CAMEL_HUMP = re.compile(r"(?<=[A-Za-z][a-z])(?=[A-Z])|(?<=[a-z])(?=[A-Z][A-Za-z])")
_LETTERS = re.compile(r"[^\W\d_]+")

MILLIMETRES = {
    "µm": 0.001,
    "mm": 1.0,
    "cm": 10.0,
    "dm": 100.0,
    "m": 1000.0,
    "in": 25.4,
    "ft": 304.8,
}
SECONDS = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86_400.0, "yr": 365.25 * 86_400}

_SPELLINGS = {
    "µm": "μm um micron microns",
    "mm": "mm millimetre millimetres millimeter millimeters мм 毫米",
    "cm": "cm centimetre centimetres centimeter centimeters см 厘米",
    "dm": "dm",
    "m": "m metre metres meter meters masl м 米",
    "in": "in inch inches",
    "ft": "ft foot feet",
    "ms": "ms",
    "s": "s sec secs second seconds 秒",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days 天",
    "yr": "yr year years a",
    "°C": "°c *c degc celsius c oc",
    "°F": "°f *f degf fahrenheit",
    "°": "° deg degree degrees",
    "Pa": "pa",
    "hPa": "hpa mbar",
    "kPa": "kpa",
    "MPa": "mpa",
    "psi": "psi",
    "%": "% percent pct",
    "V": "v volt volts",
    "mV": "mv",
}
# Speeds are given by the week and the month too, though no record counts its time so.
_SECONDS_PER = SECONDS | {"wk": 7 * SECONDS["d"], "mo": SECONDS["yr"] / 12}
_ONLY_IN_RATES = {"y": "yr", "week": "wk", "weeks": "wk", "month": "mo", "months": "mo"}
_UNIT_SPELLED = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
# Any of these is a unit wherever it stands in a name. Others, such as "m", could be a label.
_UNMISTAKABLE = {"mm", "cm", "kPa", "hPa", "MPa", "°C", "°F"}
# At the end of a name, these more often label a sensor or a statistic, as in "ext_a" or "T_min".
_LABELS = {"a", "c", "d", "h", "s", "v", "oc", "min", "ms", "dm", "pa", "meter", "foot", "year"}
_BRACKETED = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
# As in "Rain, in (LGR S/N: 123, LBL: 10 cm)" and "Level (sensor 4), m, north well".
_BETWEEN_COMMAS = re.compile(r", (?![A-Z],|min,)([^(),]+?)(?=,| \(\w[^)]*:)")
# As in "in Precipitation".
_LEADING_UNIT = re.compile(r"([a-z°]\S*) [A-Z]")
# Units of conductivity, tilt and pressure that are spelled with a length.
_NO_LENGTH = re.compile(r"(?<![A-Za-z])([mμu]S[/_ ]cm|[mμu]m/m|(mm|in) Hg)(?![A-Za-z])")
# A bare C is degrees only beside a word for temperature. "Ext_C" comes after "Ext_B".
_BARE_C = re.compile(r"(?i)(?<![^\s_,(\[-])c(?![^\s_,)\]])")
_WARMTH = re.compile(r"t|t(air|soil|water|min|max|avg|mean)|.*temp.*|(therm|deg|dew).*|air|soil")
_RATE = re.compile(r"(.+?)(?:/|per)(.+)")
_TOKEN = re.compile(r"[^\s_/,;:.()\[\]{}-]+")


def plain_text(name: Any) -> str:
    """Return a name with full-width and composed signs spelled out, such as ℃ as °C."""
    return unicodedata.normalize("NFKC", str(name)).strip()


def words_in(name: Any) -> list[str]:
    """Return the runs of letters in a name, in lower case.

    Examples
    --------
    >>> words_in("RainGauge2_mm")
    ['rain', 'gauge', 'mm']
    """
    return _LETTERS.findall(_CAMEL_HUMP.sub(" ", plain_text(name)).lower())


def as_list(names: Any) -> list[Any]:
    """Accept one column name where a list is expected."""
    return [names] if isinstance(names, str) else list(names)


def _bare(text: Any) -> str:
    return "".join(plain_text(text).lower().split()).strip("()[]{}.")


def _split_rate(text: Any) -> tuple[str | None, str | None]:
    """Return the unit before a slash or "per", and the period after it."""
    if not (rate := _RATE.fullmatch(_bare(text))):
        return None, None
    period = _UNIT_SPELLED.get(rate[2]) or _ONLY_IN_RATES.get(rate[2], rate[2])
    return _UNIT_SPELLED.get(rate[1]), period


def read_unit(text: Any) -> str | None:
    """Return the usual symbol of a unit, or None if the text is not one.

    Parameters
    ----------
    text : str
        A unit as a file or a user spells it, with or without brackets.

    Returns
    -------
    str or None

    Examples
    --------
    >>> read_unit("Millimetres"), read_unit("[deg C]"), read_unit("mm/day"), read_unit("Avg")
    ('mm', '°C', 'mm/d', None)
    """
    if unit := _UNIT_SPELLED.get(_bare(text)):
        return unit
    length, period = _split_rate(text)
    return f"{length}/{period}" if length in MILLIMETRES and period in _SECONDS_PER else None


def read_per_time(text: str) -> tuple[str | None, float | None]:
    """Return a unit, and the seconds in the period that it is per. None is for what is not stated.

    Examples
    --------
    >>> read_per_time("kPa/h"), read_per_time("mm"), read_per_time("mm/fortnight")
    (('kPa', 3600.0), ('mm', None), (None, None))
    """
    unit, period = _split_rate(text)
    return (unit, _SECONDS_PER[period]) if period in _SECONDS_PER else (read_unit(text), None)


def millimetres_in(unit: str | None) -> float | None:
    """Return how many millimetres make one `unit`, or None if it is not a known length."""
    return None if unit is None else MILLIMETRES.get(read_unit(unit) or "")


def _unit_at_end(name: str, tokens: list[str]) -> str | None:
    """Read the last token of a name, unless it is more likely a label or a sensor's depth."""
    last = tokens[-1]
    unit = read_unit(last)
    if unit in _UNMISTAKABLE or name.endswith(f"/{last}"):
        return unit
    is_capital_label = last == "M" and not name.isupper()
    is_depth = tokens[-2].isdecimal()
    return None if last.lower() in _LABELS or is_capital_label or is_depth else unit


def unit_in_name(name: Any) -> str | None:
    """Return the unit that a column's name states, or None.

    Parameters
    ----------
    name : str
        The name of a column.

    Returns
    -------
    str or None
        Its usual symbol.

    See Also
    --------
    declare : State a unit.

    Examples
    --------
    >>> [unit_in_name(n) for n in ("displacement_mm", "SD (cm)", "RWL/m", "v_mm_yr", "IPI 10 m")]
    ['mm', 'cm', 'm', 'mm/yr', None]
    """
    text = _NO_LENGTH.sub("", plain_text(name))
    if not any(map(_WARMTH.fullmatch, words_in(text))):
        text = _BARE_C.sub("", text)
    for set_apart in (*_BETWEEN_COMMAS.findall(text), *reversed(_BRACKETED.findall(text))):
        # A lone capital is a sensor's letter, as in "Extensometer (A)".
        if set_apart.strip() not in ("A", "D", "H", "S") and (unit := read_unit(set_apart)):
            return unit
    first = _LEADING_UNIT.match(text)
    if first and first[1] not in _LABELS and (unit := read_unit(first[1])):
        return unit
    tokens = [token for token in _TOKEN.findall(text) if token.lower() != "per"]
    if len(tokens) < 2:
        unit = read_unit(text)
        return unit if unit in _UNMISTAKABLE else None
    is_rate = "/" in text or len(tokens[-1]) > 1 or tokens[-1] in ("d", "h")
    if is_rate and (rate := read_unit(f"{tokens[-2]}/{tokens[-1]}")):
        return rate
    unmistakable = [unit for unit in map(read_unit, tokens[1:]) if unit in _UNMISTAKABLE]
    return unmistakable[-1] if unmistakable else _unit_at_end(text, tokens)


def time_unit_in_name(name: Any) -> str | None:
    """Return what a column of elapsed time counts in, if its name says, as "time (s)" does."""
    words = [word for word in words_in(name) if word not in ("a", "year")]
    units = [unit for unit in map(_UNIT_SPELLED.get, words) if unit in SECONDS]
    return units[-1] if units else None
