import numpy as np
import pytest
from estimators import small_lstm
from numpy.testing import assert_array_equal
from scipy.stats import loguniform, randint, uniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from slopecast import GASearchCV, LaggedWindow, PSOSearchCV, SSASearchCV, make_windows

X, y = np.arange(40.0).reshape(20, 2), np.arange(20.0)


class Parabola(RegressorMixin, BaseEstimator):
    log = []

    def __init__(self, x=0, fails_below=-np.inf):
        self.x = x
        self.fails_below = fails_below

    def fit(self, X, y):
        if self.x < self.fails_below:
            raise ArithmeticError("too low")
        self.log.append((self.x, tuple(y)))
        self.fitted_ = True
        return self

    def score(self, X, y):
        return -((3 * self.x - 2) ** 2)


def search(space, estimator=None, **options):
    Parabola.log.clear()
    options = {"cv": 1, "refit": False, "random_state": 0} | options
    return SSASearchCV(estimator or Parabola(), space, **options).fit(X, y)


@pytest.mark.parametrize("values", [randint(-5, 6), list(range(-5, 6))])
@pytest.mark.parametrize("seed", range(3))
def test_integers(values, seed):
    assert search({"x": values}, n_sparrows=4, random_state=seed).best_params_ == {"x": 1}
    tried = [x for x, _ in Parabola.log]
    assert all(type(x) is int for x in tried)
    assert len(tried) == len(set(tried))
    assert (min(tried), max(tried)) == (-5, 5)


@pytest.mark.parametrize("moves", ["relative", "published"])
def test_results_agree_with_a_log_of_every_fit(moves, capsys):
    fitted = search(
        {"x": uniform(-5, 10)}, n_sparrows=5, n_generations=3, moves=moves, progress=True
    )
    scores = {x: -((3 * x - 2) ** 2) for x, _ in Parabola.log}
    assert 5 < len(Parabola.log) == len(scores) <= 20
    assert fitted.best_score_ == max(scores.values()) == scores[fitted.best_params_["x"]]
    generation = np.array(fitted.cv_results_["generation"])
    so_far = [fitted.cv_results_["mean_test_score"][generation <= g].max() for g in range(4)]
    assert fitted.convergence_.tolist() == so_far
    assert "20/20" in capsys.readouterr().err


def test_log_scale_and_several_spaces():
    fitted = search([{"x": loguniform(1e-6, 1e3)}, {"x": [-9], "fails_below": [-10]}])
    assert fitted.best_params_["x"] == pytest.approx(2 / 3, abs=0.05)
    assert {"x": -9, "fails_below": -10} in fitted.cv_results_["params"]


def test_every_candidate_gets_the_same_splits():
    cv = ShuffleSplit(1, random_state=np.random.RandomState(0))
    assert search({"x": uniform()}, cv=cv, n_generations=2).cv is cv
    assert len({rows for _, rows in Parabola.log}) == 1


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_failed_batches_do_not_end_the_search():
    with pytest.warns(FitFailedWarning, match="are left out"):
        fitted = search({"x": uniform(-5, 10)}, Parabola(fails_below=0.7), batch_size=1)
    assert fitted.best_params_["x"] == pytest.approx(0.7, abs=0.1)
    with pytest.raises(ValueError, match="too low"):
        search({"x": uniform()}, Parabola(fails_below=9))
    with pytest.raises(ArithmeticError):
        search({"x": uniform()}, Parabola(fails_below=9), error_score="raise")


def test_several_metrics():
    scoring = {"mae": "neg_mean_absolute_error", "r2": "r2"}
    fitted = search({"alpha": loguniform(0.1, 10)}, Ridge(), scoring=scoring, refit="mae")
    assert fitted.convergence_[-1] == fitted.cv_results_["mean_test_mae"].max()
    with pytest.raises(ValueError, match="set refit"):
        search({"alpha": [1]}, Ridge(), scoring=scoring)


def test_n_jobs_changes_nothing(table):
    X, y = make_windows(table, "displacement_mm", history=4, horizon=3)
    space = {"hidden_size": randint(2, 60), "learning_rate": loguniform(1e-3, 1e-1)}
    serial, parallel = (
        SSASearchCV(small_lstm(), space, n_sparrows=3, n_generations=1, n_jobs=n, random_state=0)
        for n in (1, 2)
    )
    assert_array_equal(serial.fit(X, y).predict(X), parallel.fit(X, y).predict(X))
    assert_array_equal(
        serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"]
    )


def test_names_pass_through_foreign_steps(windows):
    pipeline = make_pipeline(StandardScaler(), LaggedWindow(), Ridge())
    fitted = SSASearchCV(pipeline, {"laggedwindow__n_lags": [3]}).fit(*windows)
    assert fitted.best_estimator_[-1].n_features_in_ == 6
    assert fitted.estimator is pipeline


@pytest.mark.parametrize("values", [[], 3, "abc", (2.0, 1.0), (0, np.inf)])
def test_bad_space(values):
    with pytest.raises(ValueError, match="'x' must be"):
        search({"x": values})


@pytest.mark.parametrize("kind", [PSOSearchCV, GASearchCV])
def test_the_other_searches_find_the_integer_and_fit_none_twice(kind):
    Parabola.log.clear()
    fitted = kind(Parabola(), {"x": randint(-50, 51)}, cv=1, refit=False, random_state=0).fit(X, y)
    assert fitted.best_params_ == {"x": 1}
    assert len(Parabola.log) == len(set(Parabola.log)) <= 100
    assert fitted.convergence_[-1] == fitted.best_score_ == -1


class Learner(RegressorMixin, BaseEstimator):
    """Its error falls with the epochs until `overfits_after`, and is least at x = 0.3."""

    def __init__(self, x=0.0, epochs=1, overfits_after=np.inf):
        self.x, self.epochs, self.overfits_after = x, epochs, overfits_after

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return -abs(self.x - 0.3) - 1 / self.epochs - max(self.epochs - self.overfits_after, 0)


@pytest.mark.parametrize("overfits_after", [np.inf, 40])
def test_a_resource_stops_hopeless_candidates(overfits_after):
    learner, space = (
        Learner(overfits_after=overfits_after),
        {"x": uniform(), "epochs": randint(10, 501)},
    )
    fitted = search(space, learner, n_generations=3, resource="epochs")
    x, epochs = (np.array(fitted.cv_results_[f"param_{name}"]) for name in space)
    # The stages are at 17, 40 and 132 epochs. One that got worse at 132 goes no further.
    assert epochs[np.abs(x - 0.3) > 0.25].max() == 17
    assert epochs.max() > 132 if overfits_after > 500 else epochs.max() == 132
    assert epochs.min() >= 10
    assert fitted.best_params_["x"] == pytest.approx(0.3, abs=0.02)
    assert fitted.best_score_ == fitted.convergence_[-1]
    assert fitted.best_score_ == learner.set_params(**fitted.best_params_).score(X, y)
    with pytest.raises(ValueError, match="resource='epoch' is not among"):
        search(space, learner, resource="epoch")


def test_an_unknown_parameter_is_an_error_even_beside_good_ones():
    with pytest.raises(ValueError, match="Invalid parameter 'z'"):
        search([{"x": uniform()}, {"z": [1]}])


def test_a_pair_is_a_range_and_a_list_is_not():
    def tried(values):
        return np.array([params["x"] for params in search({"x": values}).cv_results_["params"]])

    assert search({"x": (-5.0, 5)}).best_params_["x"] == pytest.approx(2 / 3, abs=0.01)
    assert sorted(tried((-1, 2))) == [-1, 0, 1, 2]
    assert sorted(tried([-1.0, 2.0])) == [-1, 2]
    # The first flock has a bird in each tenth of the axis, so here in each decade.
    assert sorted(np.floor(np.log10(tried((1e-5, 1e5))[:10]))) == list(range(-5, 5))


class Fickle(RegressorMixin, BaseEstimator):
    """Its error in each of three periods is looked up by its `kind`."""

    errors = {
        "own": [10, 10, 10],
        "lucky": [1, 1, 11],
        "slight": [9.9, 9.9, 9.9],
        "steady": [9, 8, 9],
        "broken": [np.nan] * 3,
    }

    def __init__(self, kind="own"):
        self.kind = kind

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return -self.errors[self.kind][int(y[0]) // 5 - 1]


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize("kind", [SSASearchCV, PSOSearchCV, GASearchCV])
@pytest.mark.parametrize(
    ("own", "rivals", "options", "winner"),
    [
        ("own", ["lucky", "slight", "broken"], {}, "own"),
        ("own", ["lucky", "slight", "own"], {"min_gain": 0}, "slight"),
        ("own", ["lucky", "slight", "steady"], {"min_gain": 0}, "steady"),
        ("broken", ["own", "lucky"], {}, "lucky"),
    ],
)
def test_the_start_is_left_only_for_a_gain_in_every_period(kind, own, rivals, options, winner):
    options = {"start_from_estimator": True, "n_generations": 1, "random_state": 0} | options
    fitted = kind(Fickle(own), {"kind": rivals}, **options).fit(X, y)
    tried = [params["kind"] for params in fitted.cv_results_["params"]]
    assert tried[0] == own
    assert sorted(tried) == sorted({own, *rivals})
    assert fitted.cv_results_["is_start"].tolist() == [name == own for name in tried]
    assert fitted.best_estimator_.kind == winner
    assert fitted.best_score_ == pytest.approx(-np.mean(Fickle.errors[winner]))


@pytest.mark.parametrize("values", [randint(-5, 6), np.arange(-5, 6), (-5, 5)])
def test_the_start_counts_in_the_budget_and_is_fitted_once(values):
    fitted = search({"x": values}, Parabola(3), start_from_estimator=True)
    assert fitted.best_params_ == {"x": 1}
    assert Parabola.log[0][0] == 3
    assert len(Parabola.log) == len(set(Parabola.log))
    search({"x": values}, Parabola(9), start_from_estimator=True, n_sparrows=3, n_generations=0)
    assert len(Parabola.log) == 3


def test_a_resource_never_cuts_the_start_short():
    space = {"x": (0.5, 1.0), "epochs": (10, 500)}
    fitted = search(space, Learner(0.3, 400), start_from_estimator=True, resource="epochs")
    assert fitted.best_params_ == fitted.cv_results_["params"][0] == {"x": 0.3, "epochs": 400}


def test_a_record_too_short_to_split_keeps_the_start():
    weights = np.array([1.0, 0, 5])
    options = {"scoring": "neg_mean_absolute_error"}
    fitted = SSASearchCV(Ridge(3.0), {"alpha": (0.1, 1.0)}, start_from_estimator=True, **options)
    fitted.fit(X[:3], y[:3], sample_weight=weights)
    expected = Ridge(3.0).fit(X[:3], y[:3], weights).predict(X)
    assert_array_equal(fitted.predict(X), expected)
    assert fitted.score(X, y) == pytest.approx(-np.abs(expected - y).mean())
    assert (fitted.best_params_, fitted.n_splits_) == ({"alpha": 3.0}, 0)
    with pytest.raises(ValueError, match="Cannot make 3 splits"):
        fitted.set_params(start_from_estimator=False).fit(X[:3], y[:3])
