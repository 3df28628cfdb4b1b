"""Keep a folder's outputs in agreement: what a run does not bring up to date, it moves away."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from slopecast.monitor._status import MESSAGES_FILE
from slopecast.monitor._writing import make_shared_folder, when_free, write_files

PAGE, OUTDATED = "report.html", "outdated"
TABLES = ("stations.csv", "stations.geojson", "alerts.csv", "areas.csv")
FORECASTS = ("forecast.csv", "scenarios.csv", "chances.csv")
# How each output begins. The user's own weather may well be called forecast.csv.
_BEGINNINGS = {
    "stations.csv": BOM_UTF8 + b"station,level,",
    "stations.geojson": b'{"type":"FeatureCollection","features":[\n',
    "alerts.csv": BOM_UTF8 + b"station,date,level,",
    "areas.csv": BOM_UTF8 + b"area,level,",
    "forecast.csv": BOM_UTF8 + b"station,origin,",
    "scenarios.csv": BOM_UTF8 + b"scenario,station,",
    "chances.csv": BOM_UTF8 + b"scenario,station,",
    PAGE: b"<!DOCTYPE html>",
    MESSAGES_FILE: b'{\n "format": 1,\n "seen"',
}
_STANDS_IN = b'<meta name="stands-in"'


def _seal(digest: str) -> bytes:
    return f"\n<!-- levels {digest} -->\n".encode()


def sealed(page: str, digest: str) -> bytes:
    """Return a page that ends with the digest of the levels that it shows."""
    return page.encode() + _seal(digest)


@dataclass(frozen=True)
class Outputs:
    """The files in a site's folder."""

    folder: Path

    def _start_of(self, name: str) -> bytes:
        with suppress(OSError), (self.folder / name).open("rb") as file:
            return file.read(2**14)
        return b""

    def has(self, name: str) -> bool:
        """Say whether an output of this name is there."""
        return self._start_of(name).startswith(_BEGINNINGS[name])

    @property
    def has_earlier_page(self) -> bool:
        """Whether a report has been moved away."""
        return (self.folder / OUTDATED / PAGE).is_file()

    @property
    def has_any_page(self) -> bool:
        """Whether people may be looking for a page here."""
        return self.has(PAGE) or self.has_earlier_page

    def page_shows(self, digest: str) -> bool:
        """Say whether the page is there, with these levels."""
        return self.has(PAGE) and (self.folder / PAGE).read_bytes().endswith(_seal(digest))

    def station_columns(self) -> list[str]:
        """Return the columns that `stations.csv` has now."""
        if not self.has(TABLES[0]):
            return []
        header = self._start_of(TABLES[0]).decode("utf-8-sig", "replace").partition("\n")[0]
        return header.split(",")

    def move_away(self, name: str) -> None:
        """Move an output to the folder `outdated`. A page that stood in for a report just goes."""
        path = self.folder / name
        if not self.has(name):
            return
        if name == PAGE and _STANDS_IN in self._start_of(PAGE):
            when_free(path.unlink)
            return
        try:
            make_shared_folder(self.folder / OUTDATED)
            when_free(partial(path.replace, self.folder / OUTDATED / name))
        except OSError:
            # On a full disk there may be no room even for a folder.
            path.unlink()

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Put files in place together."""
        write_files(self.folder, contents)

    def forget_outdated(self, names: Iterable[str]) -> None:
        """Delete the outdated copies of files that have been written again."""
        with suppress(OSError):
            for name in names:
                (self.folder / OUTDATED / name).unlink(missing_ok=True)
            (self.folder / OUTDATED).rmdir()
