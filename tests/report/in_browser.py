"""Checks of the report in a real browser, on local files. `nox -s browser` runs them."""

import re
import shutil
from pathlib import Path
from unicodedata import normalize

import pandas as pd
import pytest
from report.sites import HOSTILE, TARGET, crisis, crowded, hostile, long_names
from thresholds.weather import drawn_down, moving, weather, wet

from slopecast import SlopeForecaster, read_monitoring
from slopecast.cli import main
from slopecast.report import analyse, write_report

PICTURES = Path(__file__).parents[2] / "build" / "browser"
# The last is what A4 leaves between its margins.
SCREENS = {
    "desktop": (1200, 800),
    "phone": (360, 740),
    "small phone": (320, 568),
    "A4": (703, 1016),
}

# Each returns the text of what is wrong.
STICKING_OUT = """() => [...document.querySelectorAll("body *")]
    .filter(e => !e.closest("svg svg") && !(innerWidth < 700 && e.closest(".wide *")))
    .filter(e => e.checkVisibility() && e.getBoundingClientRect().width)
    .filter(e => e.getBoundingClientRect().left < 0 || e.getBoundingClientRect().right > innerWidth)
    .map(e => e.outerHTML.slice(0, 120))"""
COLLIDING_LABELS = """() => [...document.querySelectorAll(".time, .map > svg")].flatMap(picture => {
    const labels = [...picture.querySelectorAll("text")].filter(e => e.checkVisibility());
    const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1
        && a.top < b.bottom - 4 && b.top < a.bottom - 4;
    return labels.filter((one, k) => labels.slice(k + 1).some(
        other => meet(one.getBoundingClientRect(), other.getBoundingClientRect())
    )).map(e => e.textContent);
})"""
SCROLLING_SCENARIOS = """() => [...document.querySelectorAll(".wide")]
    .filter(e => e.closest(".station") || e.querySelector(".scenarios"))
    .filter(e => e.checkVisibility() && e.scrollWidth > e.clientWidth + 1)
    .map(e => e.innerText.slice(0, 120))"""
# Each row's name and level.
STATION_ROWS = """() => [...document.querySelectorAll(".cards .level")]
    .map(e => e.previousElementSibling.textContent + e.firstChild.textContent)"""
BROKEN_LINKS = """() => [...document.links].map(link => link.getAttribute("href"))
    .filter(address => !document.getElementById(address.slice(1)))"""


def letters(text):
    """Drop what printing changes: spaces, ligatures, and the Chinese for which a font may lack."""
    return re.sub(r"[^!-~]", "", normalize("NFKC", text))


def stampa(folder):
    table = read_monitoring(folder / "tasks" / "stampa_daily.csv")
    return analyse(SlopeForecaster(TARGET, horizon=7), table, alert_rules={"as_of": "2022-10-08"})


def outang(folder):
    wide = read_monitoring(folder / "published" / "outang" / "monitoring_data.csv")
    parts = [
        wide.iloc[:, 8:].assign(station=name, **{TARGET: wide[name]}) for name in wide.columns[:8]
    ]
    return analyse(SlopeForecaster(TARGET, horizon=3, step="MS"), pd.concat(parts))


def kabasan(folder):
    table = read_monitoring(next((folder / "published" / "mount_kabasan").glob("*.csv")))
    model = SlopeForecaster(table.columns[0], horizon=6, step=10)
    return analyse(model, table, alert_rules={"as_of": 24_560})


def page_of_command(command):
    folder = PICTURES / command
    folder.mkdir(parents=True, exist_ok=True)
    table = weather(n=1100)
    table = moving(table, wet(table) | drawn_down(table))
    pd.concat(table.assign(station=name) for name in long_names(3)).to_csv(folder / "site.csv")
    site = 'files = ["site.csv"]\nout = "."\n[[limits]]\nwarning = 3\nalarm = 50\n'
    (folder / "site.toml").write_text(site)
    assert main([command, "--site", str(folder / "site.toml"), *COMMANDS[command]]) == 0
    return folder / f"{command}.html"


SIMULATED = {
    "1": lambda: crisis(1),
    "8": crisis,
    "400": lambda: crisis(400),
    "hostile": hostile,
    "names": lambda: crowded(long_names(12), 5),
    "60 calm": lambda: crowded([f"P{k}" for k in range(60)], 2),
    "60 raised": lambda: crowded([f"P{k}" for k in range(60)], 59),
    "60 long": lambda: crowded(long_names(60), 59),
}
COMMANDS = {
    "replay": ["--events", "2011-06-01", "--candidate", "warning=2,4"],
    "thresholds": [],
}
REAL = {"stampa": stampa, "outang": outang, "kabasan": kabasan}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Install Chromium, as with: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module", params=[*SIMULATED, *REAL, *COMMANDS])
def report(request):
    if request.param in COMMANDS:
        return page_of_command(request.param)
    if request.param in REAL:
        analysis = REAL[request.param](request.getfixturevalue("data_folder"))
    else:
        analysis = SIMULATED[request.param]()
    path = write_report(analysis, PICTURES / request.param)
    assert [problem for problem in analysis.problems if "gone" not in problem] == []
    return path


@pytest.fixture
def page(browser, report):
    """The report with the network off, and without the policy that would hide a fault of ours."""
    context = browser.new_context(offline=True, bypass_csp=True)
    page = context.new_page()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    yield page
    context.close()
    assert (requests, complaints) == ([report.as_uri()], [])


@pytest.mark.parametrize("screen", SCREENS)
def test_it_fits(page, report, screen):
    width, height = SCREENS[screen]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media="print" if screen == "A4" else "screen")
    area = {"x": 0, "y": 0, "width": width, "height": 3 * height}
    page.screenshot(path=report.with_name(f"{screen}.png"), full_page=True, clip=area)
    if report.parent.name not in ("hostile", *COMMANDS):
        assert page.locator(".summary h2").bounding_box()["y"] < height / 3
    page.evaluate("[...document.querySelectorAll('details')].slice(0, 5).map(e => e.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(STICKING_OUT) == []
    assert page.evaluate(COLLIDING_LABELS) == []
    assert page.evaluate(SCROLLING_SCENARIOS) == []


def test_it_is_one_small_file_of_text(page, report):
    assert report.stat().st_size < 5e6
    assert page.locator("script, img, link, iframe, object").count() == 0
    assert page.evaluate(BROKEN_LINKS) == []
    if report.parent.name == "hostile":
        assert page.locator("h1").inner_text() == " ".join(HOSTILE)
        assert set(HOSTILE) < set(page.locator("h3 bdi").all_inner_texts())


def test_it_prints_on_a4_with_the_summary_first(page, report):
    from pypdf import PdfReader

    page.pdf(path=report.with_suffix(".pdf"), prefer_css_page_size=True)
    sheets = PdfReader(report.with_suffix(".pdf")).pages
    assert (sheets[0].mediabox.width, sheets[0].mediabox.height) == pytest.approx((595, 842), abs=2)
    assert len(sheets) <= 45
    if report.parent.name in COMMANDS:
        assert letters(page.locator("h1").inner_text()) in letters(sheets[0].extract_text())
        return
    first = letters(sheets[0].extract_text())
    assert letters(page.locator(".summary h2 b").inner_text()) in first
    assert letters(page.locator(".summary dt").last.inner_text()) in first
    assert letters(page.locator(".summary dd").last.inner_text())[-25:] in first
    # Each row of the table of stations is printed, folded or not.
    printed = letters("".join(sheet.extract_text() for sheet in sheets))
    for row in page.evaluate(STATION_ROWS):
        assert letters(row) in printed


def test_the_manuals_picture_shows_a_summary_and_a_station(browser):
    page = browser.new_page(viewport={"width": 1100, "height": 600}, bypass_csp=True)
    page.goto(write_report(crisis(), PICTURES / "manual").as_uri())
    page.add_style_tag(content="body > :not(header, .side, #station-1) { display: none }")
    assert "Inverse velocity" in page.locator("body").inner_text()
    page.screenshot(path=Path(__file__).parents[2] / "docs" / "report.png", full_page=True)
