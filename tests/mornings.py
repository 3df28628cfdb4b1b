"""A site that is run again and again: its clock, its records, its outputs and a mock service."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd

TODAY = pd.Timestamp("2026-03-01")
PLAN = '[limits]\nwatch = "2 mm/day"\nwarning = "5 mm/day"\nalarm = "10 mm/day"\n'
QUIET, SURGE = [(60, 0.1)], [(54, 0.1), (6, 30)]


@dataclass
class Clock:
    """Stands in for `datetime`."""

    time: pd.Timestamp = TODAY + pd.Timedelta("7h")

    fromtimestamp = datetime.fromtimestamp

    def now(self):
        return self.time.to_pydatetime()

    def wait(self, length):
        self.time += pd.Timedelta(length)


def record(stretches, end=TODAY, step="D"):
    """Return readings up to `end`, from pairs of a number of steps and a speed in mm a day."""
    speed = np.concatenate([np.full(count, speed) for count, speed in stretches])
    dates = pd.date_range(end=end, periods=len(speed), freq=step, name="date")
    moved = speed.cumsum() * ((dates[1] - dates[0]) / pd.Timedelta("1D"))
    noise = np.random.default_rng(0).normal(0, 0.03, len(speed))
    return pd.DataFrame({"crack_mm": (moved + noise).round(3)}, dates)


def write_stations(path="data/all.csv", **tables):
    Path(path).parent.mkdir(exist_ok=True)
    pd.concat(tables, names=["station"]).to_csv(path)


def write_site(more="", name="site", tables=PLAN):
    keys = 'files = ["data/*.csv"]\nout = "out"\nrules = "limits"\nfail_on = "warning"\n'
    Path(f"{name}.toml").write_text(f'title = "{name}"\n{keys}{more}\n{tables}')


def status(folder="out"):
    """Return status.json, with its stations by name."""
    content = json.loads(Path(folder, "status.json").read_text())
    return content | {"stations": {own["station"]: own for own in content["stations"]}}


def levels(folder="out"):
    return {name: own["level"] for name, own in status(folder)["stations"].items()}


def contents(folder="out"):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


@dataclass
class Inbox:
    """What reached people. A path that is `down` refuses; one that is `flawed` only says so."""

    url: str = ""
    received: list = field(default_factory=list)
    down: set = field(default_factory=set)
    flawed: set = field(default_factory=set)

    @property
    def titles(self):
        return [message["title"] for message in self.received]

    @property
    def last(self):
        return self.received[-1]["message"]


@contextmanager
def serve_inbox():
    inbox = Inbox()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path not in inbox.down:
                inbox.received.append({"path": self.path, **message})
            self.send_response(500 if self.path in inbox.down | inbox.flawed else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        inbox.url = f"json://duty:hunter2@127.0.0.1:{server.server_port}"
        try:
            yield inbox
        finally:
            server.shutdown()
