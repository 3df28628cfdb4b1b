import pytest
from mornings import Clock, serve_inbox

from slopecast.cli import main
from slopecast.datasets import simulate_slope
from slopecast.monitor import _writing
from slopecast.site import _present


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds site.csv; return its status and all it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SLOPECAST_NOTIFY", raising=False)
    monkeypatch.setattr(_writing, "_PAUSES_SECONDS", (0, 0))
    simulate_slope(80).to_csv("site.csv")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def clock(monkeypatch):
    """The computer's clock, which stands still unless a test moves it."""
    clock = Clock()
    monkeypatch.setattr(_present, "datetime", clock)
    return clock


@pytest.fixture
def inbox(run, monkeypatch):
    """A mock service on loopback, which is the site's one destination."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve_inbox() as inbox:
        monkeypatch.setenv("SLOPECAST_NOTIFY", inbox.url)
        yield inbox
