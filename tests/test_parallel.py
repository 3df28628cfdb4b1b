"""Results do not depend on where the work runs: threads, processes or a Dask cluster."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster
from estimators import small_lstm
from pandas.testing import assert_frame_equal
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, RegressorMixin, clone
from threadpoolctl import threadpool_info, threadpool_limits

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.forecaster import _outlook

TARGET = "displacement_mm"


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as c:
        yield c


def fragile(estimator, folder):
    """Wrap an estimator so that the second worker call of `predict` kills its process."""
    main = os.getpid()

    # Defined here, so that it travels to the workers by value.
    class Fragile(RegressorMixin, BaseEstimator):
        def __init__(self, inner):
            self.inner = inner

        def fit(self, X, y):
            self.inner_ = clone(self.inner).fit(X, y)
            return self

        def predict(self, X):
            if os.getpid() != main:
                for name in ("started", "killed", "went on"):
                    try:
                        Path(folder, name).touch(exist_ok=False)
                    except FileExistsError:
                        continue
                    if name == "killed":
                        os._exit(1)
                    break
            return self.inner_.predict(X)

    return Fragile(estimator)


def search(model, n_jobs):
    # Long enough for joblib to park even the row numbers of a split on one worker.
    X, y = sc.make_windows(simulate_slope(600), TARGET, history=6)
    space = {"inner__learning_rate": loguniform(1e-3, 1e-1)}
    options = {"n_sparrows": 4, "n_generations": 1, "cv": 2, "random_state": 0}
    results = sc.SSASearchCV(model, space, n_jobs=n_jobs, **options).fit(X, y).cv_results_
    return pd.DataFrame(results).filter(regex="param_|test_score")


def backtest(model, n_jobs):
    return sc.backtest(model, simulate_slope(), TARGET, history=6, n_jobs=n_jobs)


def stations(model, n_jobs):
    site = simulate_slope(40, n_stations=12)
    forecaster = sc.SlopeForecaster(TARGET, horizon=1, estimator=model, station="station")
    return forecaster.set_params(n_jobs=n_jobs).fit(site).predict(site)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(_outlook, "_BATCH_STATIONS", 2)
    monkeypatch.setattr(_outlook, "_BATCH_ROWS", 32)


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("job", [search, backtest, stations])
def test_dask_equals_serial_although_a_worker_dies(job, client, tmp_path):
    model = fragile(small_lstm(), tmp_path)
    serial = job(model, None)
    assert not list(tmp_path.iterdir())
    client.wait_for_workers(2)
    with joblib.parallel_config("dask"):
        assert_frame_equal(job(model, -1), serial, check_exact=True)
    assert (tmp_path / "went on").exists()


def test_the_default_forecaster_on_dask(client, panel):
    model = sc.SlopeForecaster(TARGET, horizon=2, station="station")
    serial = model.backtest(panel, 2)
    with joblib.parallel_config("dask"):
        assert_frame_equal(model.set_params(n_jobs=-1).backtest(panel, 2), serial, check_exact=True)


def test_batches_of_stations_change_nothing(request):
    site = simulate_slope(60, n_stations=7)
    site = site[(site["station"] != "simulated-3") | (site["date"] < site["date"].iloc[50])]
    model = sc.SlopeForecaster(TARGET, horizon=2, station="station")
    model.fit(site[site["date"] < site["date"].iloc[45]])
    rain = site[["station", "date"]].assign(date=lambda t: t["date"] + pd.Timedelta(weeks=2))
    scenario = rain.assign(rain_mm=np.arange(len(rain)))

    def results():
        return [
            model.predict(site, scenario),
            model.predict_exceedance(site, 5),
            model.backtest(site, 1),
        ]

    whole = results()
    request.getfixturevalue("small_batches")
    batched = results()
    model.set_params(n_jobs=2)
    with joblib.parallel_config("threading"):
        in_threads = results()
    for one, several, threaded in zip(whole, batched, in_threads, strict=True):
        assert_frame_equal(several, one, rtol=1e-5)
        assert_frame_equal(threaded, several, check_exact=True)


def test_a_fit_uses_one_thread_whatever_the_libraries_allow(windows):
    seen, before = set(), torch.get_num_threads()

    def note(*_):
        blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        seen.update([torch.get_num_threads(), *blas])

    hook = torch.nn.modules.module.register_module_forward_hook(note)
    try:
        torch.set_num_threads(2)
        with threadpool_limits(2, "blas"):
            small_lstm(max_epochs=1).fit(*windows).predict(windows[0])
    finally:
        hook.remove()
        torch.set_num_threads(before)
    assert seen == {1}


def test_a_search_survives_the_loss_of_every_copy_of_its_rows(client, tmp_path):
    class Slow(RegressorMixin, BaseEstimator):
        def __init__(self, level=0):
            self.level = level

        def fit(self, X, y):
            if not (tmp_path / "restarted").exists():
                (tmp_path / "started").touch()
                time.sleep(60)
            return self

        def score(self, X, y):
            return -abs(self.level - 2)

    def restart():
        while not (tmp_path / "started").exists():
            time.sleep(0.05)
        (tmp_path / "restarted").touch()
        for pid in client.run(os.getpid).values():
            os.kill(pid, signal.SIGTERM)

    client.wait_for_workers(2)
    model = sc.SSASearchCV(
        Slow(), {"level": [0, 1, 2, 3]}, n_sparrows=4, n_generations=0, cv=1, n_jobs=-1
    )
    with ThreadPoolExecutor(1) as helper, joblib.parallel_config("dask"):
        helper.submit(restart)
        assert model.fit(np.zeros((900, 4)), np.zeros(900)).best_params_ == {"level": 2}
    assert len(model.cv_results_["params"]) == 4
