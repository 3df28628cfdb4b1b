"""Forecast each component of the target on its own, and add the forecasts."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from slopecast._utils import (
    REGRESSOR,
    BaseSearchCV,
    Floats,
    Integers,
    fit_context,
    run_all,
    take_rows,
)
from slopecast.windows import (
    COMPONENTS,
    Channel,
    Origins,
    WindowRegressor,
    channel_name,
    column_names,
    fit_steps,
    innermost,
    keep_names,
    predict_steps,
    with_origins,
)

MIN_PAIRS = 5
_WHOLE = "total"


def _role(component: str) -> str:
    return f"estimator_for_{component}"


def _is_by_row(value: Any, n_rows: int) -> bool:
    return (
        isinstance(value, Sized) and not isinstance(value, str | Mapping) and len(value) == n_rows
    )


def _of_rows(params: Mapping[str, Any], n_rows: int, rows: Integers) -> dict[str, Any]:
    """Keep some rows of each fit parameter that has a value for every row."""
    return {
        name: take_rows(value, rows) if _is_by_row(value, n_rows) else value
        for name, value in params.items()
    }


def _last_step(branch: Any) -> Any:
    """Return the regressor that an unfitted Pipeline or search ends in."""
    if isinstance(branch, Pipeline):
        return _last_step(branch[-1])
    return _last_step(branch.estimator) if isinstance(branch, BaseSearchCV) else branch


def _fit_untrained(branch: Any, X: Any, y: Any, **fit_params: Any) -> Any:
    """Fit a branch's selectors, search and scaling, and leave its network's training for later."""
    network = branch
    while isinstance(network, Pipeline):
        network = network[-1]
    if isinstance(network, BaseSearchCV):
        return branch.fit(X, y, **fit_params)
    max_epochs, network.max_epochs = network.max_epochs, 0
    branch.fit(X, y, **fit_params)
    network.max_epochs = max_epochs
    return branch


@dataclass(repr=False, eq=False)
class ComponentSumRegressor(MetaEstimatorMixin, WindowRegressor):
    """Fit one regressor for each component of the target, and add their forecasts.

    Where every branch ends in one of slopecast's networks, they learn together from the error of
    their sum, so that their errors cancel. Each forecasts its own component, with the whole target
    and the triggers in view. Selectors and searches inside a branch judge by the whole of y, and
    the training follows the settings of the first component's network.

    Otherwise a branch sees its own component and the triggers. It learns the change in the
    component's newest value between a row and the same station's row at the label's date; the
    first component (the trend) takes the remainder, so the labels add up to y. Rows without such
    later rows are left out, and if that leaves fewer than five, the trend learns the whole of y.

    Without components in X, it fits one model.

    Parameters
    ----------
    estimator : regressor
        Cloned for each component, and for each step ahead if it takes only one output.
    per_component : dict of str to regressor, optional
        Other regressors for some components, as in `{"trend": Ridge()}`.
    bands : dict of str to list of str, optional
        The trigger bands that a component sees, as in `{"trend": [], "periodic": ["low"]}`.
        A component that is not listed sees all triggers. If X has only a trend and a periodic
        part, the latter also gets the bands of "fluctuation". Values known ahead have no bands,
        and go to every component.
    joint : bool, default=True
        With False, networks too learn their own labels, as in the paper.
    n_jobs : int, optional
        Branches to fit at once. Networks that learn together do so in one process.

    Attributes
    ----------
    estimators_ : dict of str to regressor
        The fitted branches, by component; "total" if X has no components.
    joint_ : bool
        Whether the branches learned together.

    See Also
    --------
    VMDDecomposer : Gives X its components.
    make_vmd_pipeline : This regressor in the paper's configuration.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "The proposed VMD-SSO-LSTM prediction method".

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> from sklearn.linear_model import Ridge
    >>> from slopecast import VMDDecomposer
    >>> parts = VMDDecomposer().fit_transform(X)
    >>> list(ComponentSumRegressor(Ridge()).fit(parts, y).predict_components(parts))
    ['trend', 'periodic', 'fluctuation']
    """

    estimator: Any
    _: KW_ONLY
    per_component: Mapping[str, Any] | None = None
    bands: Mapping[str, Sequence[str]] | None = None
    joint: bool = True
    n_jobs: int | None = None

    _parameter_constraints = {
        "estimator": [REGRESSOR],
        "per_component": [Mapping, None],
        "bands": [Mapping, None],
        "joint": ["boolean"],
        "n_jobs": [Integral, None],
    }

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit a branch for each component.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`.
        y : Series, DataFrame or array-like of shape (n_rows,) or (n_rows, horizon)
            The movement from each origin.
        **fit_params : dict
            Passed to every branch or, with metadata routing, to those that request them. One
            with a value for each row, such as `sample_weight` or `groups`, follows the rows.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = with_origins(X)
        values, labels = self._start_fit(X, y)
        self._check_names()
        index = X.index if isinstance(X, pd.DataFrame) else None
        copy = clone if index is None else keep_names
        branches = {name: copy(self._branches()[self._role(name)]) for name in self._components()}
        self.joint_ = (
            bool(self.joint)
            and len(branches) > 1
            and all(hasattr(_last_step(each), "fit_as_components") for each in branches.values())
        )
        rows, shares = self._training_labels(X, values, labels)
        index = None if index is None else index[rows]
        routed = self._route(_of_rows(fit_params, len(values), rows))
        fit = _fit_untrained if self.joint_ else fit_steps
        inputs = {name: self._branch_rows(name, values[rows], index) for name in branches}
        fits = []
        for name, branch in branches.items():
            targets = self._branch_labels(name, shares[name], index)
            fits.append(partial(fit, branch, inputs[name], targets, **routed[self._role(name)]))
        self.estimators_ = dict(zip(branches, run_all(fits, self.n_jobs), strict=True))
        if self.joint_:
            found = [innermost(self.estimators_[name], inputs[name]) for name in branches]
            networks, network_inputs = zip(*found, strict=True)
            networks[0].fit_as_components(networks, network_inputs, labels)
        return self

    def _training_labels(
        self, X: Any, values: Floats, labels: Floats
    ) -> tuple[Integers, dict[str, Floats]]:
        """Return the rows to train on, and what each branch is given as y."""
        every_row = np.arange(len(values))
        first, *others = self._components()
        if self.joint_:
            return every_row, dict.fromkeys([first, *others], labels)
        rows, shares = self._share_labels(X, values, labels)
        if len(rows) >= MIN_PAIRS:
            return rows, shares
        return every_row, {first: labels} | dict.fromkeys(others, np.zeros_like(labels))

    def _role(self, name: str) -> str:
        return _role(name) if name in (self.per_component or ()) else "estimator"

    def _branches(self) -> dict[str, Any]:
        """Return the regressors that were given, under their names in metadata routing."""
        special = {_role(name): branch for name, branch in (self.per_component or {}).items()}
        return {"estimator": self.estimator, **special}

    def _route(self, fit_params: dict[str, Any]) -> dict[str, Mapping[str, Any]]:
        if not get_config()["enable_metadata_routing"]:
            return dict.fromkeys(self._branches(), fit_params)
        routed = process_routing(self, "fit", **fit_params)
        return {role: routed[role]["fit"] for role in self._branches()}

    def get_metadata_routing(self) -> MetadataRouter:
        """Say where metadata goes.

        Returns
        -------
        MetadataRouter
            It leads from `fit` to the `fit` of each branch.
        """
        return (
            MetadataRouter(owner=type(self).__name__)
            .add_self_request(self)
            .add(method_mapping=MethodMapping().add(caller="fit", callee="fit"), **self._branches())
        )

    def _components(self) -> dict[str, Channel]:
        return {channel.component or _WHOLE: channel for channel in self._layout.targets}

    def _bands(self) -> dict[str, Sequence[str]]:
        """Return `bands`; a two-part decomposition has its fluctuation inside its periodic part."""
        bands = dict(self.bands or {})
        _, periodic, fluctuation = COMPONENTS
        if fluctuation in bands and tuple(self._components()) == COMPONENTS[:2]:
            inside = bands.pop(fluctuation)
            if periodic in bands:
                bands[periodic] = [*bands[periodic], *inside]
        return bands

    def _check_names(self) -> None:
        components = list(self._components())
        if unknown := {*(self.per_component or ()), *self._bands()} - {*components}:
            raise ValueError(f"X has no component {sorted(unknown)}; it has {components}.")
        present = {channel.component for channel in self._layout.triggers} - {None}
        for name, bands in (self.bands or {}).items():
            if isinstance(bands, str) or (present and bands and not present & {*bands}):
                raise ValueError(f"bands[{name!r}] must be a list from {present}, not {bands!r}.")

    def _share_labels(
        self, X: Any, values: Floats, labels: Floats
    ) -> tuple[Integers, dict[str, Floats]]:
        """Return the rows that can be labelled, and each component's share of their labels."""
        components = self._components()
        first, *others = components
        if not others:
            return np.arange(len(values)), {first: labels}
        origins = Origins.of(X)
        if origins is None:
            raise ValueError(
                "X has components but not the index from make_windows, which is needed to pair "
                "each row with later ones. Do not reset or drop the index."
            )
        later = origins.rows_ahead(self.steps_ahead_)
        rows = np.flatnonzero((later >= 0).all(axis=1))
        shares = {}
        for name in others:
            newest = values[:, components[name].columns[-1]]
            shares[name] = newest[later[rows]] - newest[rows, None]
        remainder = labels[rows] - sum(shares.values())
        return rows, {first: remainder, **shares}

    def _branch_rows(self, name: str, values: Floats, index: pd.Index | None) -> Any:
        layout = self._layout
        bands = self._bands().get(name)
        triggers = [c for c in layout.triggers if bands is None or c.component in bands]
        targets = layout.targets if self.joint_ else [self._components()[name]]
        columns = layout.columns_of([*targets, *triggers])
        return self._named(values, columns, index)

    def _branch_labels(self, name: str, labels: Floats, index: pd.Index | None) -> Any:
        if index is None or "origin" not in index.names:
            return labels[:, 0] if labels.shape[1] == 1 else labels
        channel = self._components()[name]
        component = None if self.joint_ else channel.component
        names = column_names(channel_name(channel.variable, component), self.steps_ahead_)
        return pd.DataFrame(labels, index, names).squeeze(axis=1)

    def _forecasts(self, values: Floats) -> dict[str, Floats]:
        # Undated rows: the look-ahead check has been made here, against all training rows.
        return {
            name: predict_steps(branch, self._branch_rows(name, values, None))
            for name, branch in self.estimators_.items()
        }

    def _predict(self, values: Floats) -> Floats:
        return np.asarray(np.sum(list(self._forecasts(values).values()), axis=0))

    def _table(self, parts: dict[str, Floats], index: pd.Index | None) -> pd.DataFrame:
        columns = pd.MultiIndex.from_product(
            [parts, self.steps_ahead_], names=["component", "ahead"]
        )
        table = pd.DataFrame(np.hstack(list(parts.values())), index, columns)
        return table.droplevel("ahead", axis=1) if self._flat_output else table

    def predict_components(self, X: Any) -> pd.DataFrame:
        """Forecast each component's movement.

        Parameters
        ----------
        X : DataFrame
            Decomposed windows.

        Returns
        -------
        DataFrame
            A column for each component, and for each step if y is 2-D. They add up to `predict`.
        """
        X = with_origins(X)
        forecasts = self._forecasts(self._start_predict(X))
        return self._table(forecasts, X.index if isinstance(X, pd.DataFrame) else None)

    def component_labels(self, X: Any, y: Any) -> pd.DataFrame:
        """Return how each component moved, to compare with `predict_components`.

        Parameters
        ----------
        X : DataFrame
            Decomposed windows.
        y : Series or DataFrame
            The movement from each origin.

        Returns
        -------
        DataFrame
            Each component's share of y, for the rows whose later rows are in X too.
        """
        X = with_origins(X)
        values = self._read_rows(X)
        labels = self._read_labels(X, values, y).reshape(len(values), -1)
        rows, shares = self._share_labels(X, values, labels)
        return self._table(shares, X.index[rows] if isinstance(X, pd.DataFrame) else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator).regressor_tags
        tags.regressor_tags.poor_score = bool(inner and inner.poor_score)
        return tags
