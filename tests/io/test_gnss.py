"""GNSS series of a made-up station, written here as each format's documentation describes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from slopecast import read_monitoring
from slopecast.records import Role, resolve

ENU = ["east_mm", "north_mm", "up_mm"]
MOVED = np.array([[0, 0, 0], [12, -5, 2], [30, -11, -7]]) / 1000
DAYS = pd.date_range("2024-06-24", periods=3)
MJD = 60485


def ngl(fields, header=""):
    starts = [f"SLP1 {day:%y%b%d} 2024.48 {MJD + k} 2320 1".upper() for k, day in enumerate(DAYS)]
    return header + "".join(
        f"{start} {fields(*at)}\n" for start, at in zip(starts, MOVED, strict=True)
    )


REST = "0.05 0.001 0.002 0.003 0.1 0.2 0.3"
TENV = ngl(lambda e, n, u: f"{e} {n} {u} {REST}")
TENV3 = ngl(
    # The whole metres change on the way.
    lambda e, n, u: "11.2 {:.0f} {:.6f} 5100000 {} 900 {} {} 46.1 -348.8 900".format(
        *divmod(17.98 + e, 1), n, u, REST
    ),
    "site YYMMMDD yyyy.yyyy __MJD week d reflon _e0(m) __east(m) _latitude(deg)\n",
)


def pbo(names="*YYYYMMDD HHMMSS JJJJJ.JJJJ", time="%Y%m%d 000000 60485.0"):
    header = "PBO Station Position Time Series. Reference Frame : IGS14\n4-character ID: SLP1\n"
    rows = (
        f" {day:{time}} 1 2 3 .1 .1 .1 0 0 0 46.1 11.2 900 {n} {e} {u} .002 .001 .003 0 0 0 final\n"
        for day, (e, n, u) in zip(DAYS, MOVED, strict=True)
    )
    return f"{header}End Field Description\n{names} X Y Z\n{''.join(rows)}"


@pytest.mark.parametrize(
    "text",
    [
        TENV,
        ngl(lambda e, n, u: f"11.2 {e} {n} {u} {REST}"),
        TENV3,
        pbo(),
        pbo("*YYYY-MM-DDTHH:MM:SS.SSS YYYY.YYYYYYYYY", "%Y-%m-%dT00:00:00.000 2024.48"),
    ],
    ids=["tenv", "tenv with a meridian", "tenv3", "pbo", "pbo 2"],
)
def test_daily_series(read, text):
    table = read(text)
    assert table.index.tolist() == DAYS.tolist()
    assert_allclose(table[ENU] - table[ENU].iloc[0], 1000 * MOVED, atol=1e-3)
    assert_allclose(table.filter(like="sigma").iloc[0], [1, 2, 3])
    assert set(table[table.attrs["station"]]) == {"SLP1"}
    if "longitude" in table:
        assert_allclose(table[["longitude", "latitude"]].iloc[0], [11.2, 46.1])
    monitoring = resolve(table)
    others = {monitoring.role(name) for name in monitoring.sensors if name not in ENU}
    assert others <= {Role.COORDINATE, Role.HOUSEKEEPING}
    assert {monitoring.role(name) for name in ENU} == {Role.MOVEMENT}


LATITUDE, LONGITUDE, HEIGHT = -0.5, -78.25, 2800.0
AXIS, ECCENTRICITY_2 = 6378137.0, 0.00669437999014
W = np.sqrt(1 - ECCENTRICITY_2 * np.sin(np.radians(LATITUDE)) ** 2)


def geographic(east, north, up):
    """Small steps along the radii of curvature."""
    meridian = AXIS * (1 - ECCENTRICITY_2) / W**3 + HEIGHT
    parallel = (AXIS / W + HEIGHT) * np.cos(np.radians(LATITUDE))
    return (
        LATITUDE + np.degrees(north / meridian),
        LONGITUDE + np.degrees(east / parallel),
        HEIGHT + up,
    )


def sexagesimal(*step):
    *angles, height = geographic(*step)
    parts = [(f"-{int(-angle)}", *divmod(-angle % 1 * 3600, 60)) for angle in angles]
    return *parts[0], *parts[1], height


def cartesian(*step):
    *angles, height = geographic(*step)
    latitude, longitude = np.radians(angles)
    normal = AXIS / np.sqrt(1 - ECCENTRICITY_2 * np.sin(latitude) ** 2)
    radius = (normal + height) * np.cos(latitude)
    z = (normal * (1 - ECCENTRICITY_2) + height) * np.sin(latitude)
    return radius * np.cos(longitude), radius * np.sin(longitude), z


FORMS = {
    "latitude(deg)": geographic,
    "latitude(d'\")": sexagesimal,
    "x-ecef(m)": cartesian,
    "e-baseline(m)": lambda *step: step,
}


def rtklib(form="latitude(deg)", weeks=False, separator="  ", base=True, rows=range(3), floats=()):
    written = FORMS[form]
    lines = ["% program   : RTKPOST", f"%  GPST   {separator}  {form}"]
    if base:
        origin = (geographic if "baseline" in form else written)(0, 0, 0)
        lines.insert(1, "% ref pos   : " + separator.join(map(str, origin)))
    for k in rows:
        time = [2320, 86400.0 * (k + 1)] if weeks else [f"{DAYS[k]:%Y/%m/%d %H:%M:%S}.000"]
        cells = [
            *time,
            *written(*MOVED[k]),
            1 + (k in floats),
            9,
            0.002,
            0.001,
            0.003,
            0,
            0,
            0,
            0,
            5,
        ]
        lines.append(separator.join(map(str, cells)))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("weeks", "separator"), [(False, "  "), (True, "  "), (False, ",")])
def test_rtklib(read, form, weeks, separator):
    table = read(rtklib(form, weeks, separator))
    assert table.index.tolist() == DAYS.tolist()
    assert_allclose(table[ENU], 1000 * MOVED, atol=0.01)
    assert table.attrs["roles"]["quality"] == "housekeeping"


def test_float_solutions_are_blank_unless_there_are_no_others(read):
    mixed, floating = read(rtklib(floats=[2])), read(rtklib(floats=range(3)))
    assert mixed[ENU].isna().all(axis=1).tolist() == [False, False, True]
    assert "Blanked the position of 1 solution" in mixed.attrs["changes"][-1]
    assert_allclose(floating[ENU], 1000 * MOVED, atol=0.01)
    assert "Kept 3 solutions" in floating.attrs["changes"][-1]


@pytest.mark.parametrize("base", [True, False])
def test_a_stations_files_share_one_origin(read, base):
    days = pd.concat([read(rtklib(base=base, rows=[k]))[ENU] for k in range(3)])
    assert_allclose(days - days.iloc[0], 1000 * MOVED, atol=0.01)


def test_pasted_solutions_must_share_their_base(read):
    first, second = rtklib(rows=[0, 1]), rtklib(rows=[2])
    assert_allclose(read(first + second)[ENU], 1000 * MOVED, atol=0.01)
    with pytest.raises(ValueError, match="another position"):
        read(first + second.replace("ref pos   : ", "ref pos   : 1"))


def test_a_real_rtklib_solution(data_folder):
    table = read_monitoring(data_folder / "formats/rtklib.pos")
    assert (len(table), str(table.index[0])) == (301, "2024-06-24 08:20:00")
    assert table[ENU].std().max() < 10


@pytest.mark.parametrize(
    ("text", "layout"), [(TENV, "NGL"), (TENV3, "NGL"), (pbo(), "PBO"), (rtklib(), "RTKLIB")]
)
def test_damage(read, text, layout):
    table = read(text[:-30])
    assert len(table) == 2
    assert "cut off" in table.attrs["changes"][0]
    with pytest.raises(ValueError, match=rf"{layout} \w+, line \d has \d+ fields"):
        read(text[:-30] + "\n")
    with pytest.raises(ValueError, match=rf"{layout} \w+, line \d has '0?\*\*', which is not a"):
        read(text.replace(".003", "**"))


def solutions(times, positions, flags):
    rest = "9 0.0020 0.0010 0.0030 0.0000 0.0000 -0.0000 0.00 5.0"
    return "".join(
        f"{time} {position} {flag} {rest}\n"
        for time, position, flag in zip(times, positions, flags, strict=True)
    )


@pytest.mark.parametrize("form", ["latitude(deg)", "x-ecef(m)", "e-baseline(m)"])
@pytest.mark.parametrize("velocities", ["", " 0.00100" * 9])
def test_rtklib_with_no_header(read, form, velocities):
    digits = 10 if "deg" in form else 4
    places = (FORMS[form](*moved) for moved in MOVED)
    positions = [f"{a:.{digits}f}  {b:.{digits}f}  {c:.4f}" for a, b, c in places]
    text = solutions(DAYS.strftime("%Y/%m/%d %H:%M:%S.000"), positions, [1, 1, 1])
    table = read(text.replace("\n", f"{velocities}\n"))
    assert_allclose(table[ENU] - table[ENU].iloc[0], 1000 * (MOVED - MOVED[0]), atol=0.2)


def test_a_receiver_that_never_fixes_keeps_its_floats_but_not_its_singles(read):
    times = [f"2320 {hour * 3600}.000" for hour in range(20)]
    table = read(solutions(times, ["1.0000 2.0000 3.0000"] * 20, [2] * 18 + [5] * 2))
    assert table["east_mm"].isna().tolist() == [False] * 18 + [True] * 2


def test_weeks_that_roll_over(read):
    times = [f"{week if week < 2325 else week - 1024} 0.000" for week in range(2320, 2330)]
    table = read(solutions(times, ["1.0000 2.0000 3.0000"] * 10, [1] * 10))
    assert table.index.tolist() == pd.date_range("2024-06-23", periods=10, freq="7D").tolist()
