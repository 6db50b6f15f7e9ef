"""A scikit-learn estimator over `leastwise.fit`."""

from typing import Any, Self

import numpy as np

from leastwise.api.result import Fit
from leastwise.api.targets import fit_targets
from leastwise.arrays import Floats
from leastwise.errors import DataError, counted
from leastwise.options.fitting import Options
from leastwise.options.methods import ElasticNet

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils import assert_all_finite
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("leastwise.sklearn needs the extra leastwise[sklearn].") from error

_FOLDS = Options(penalty=ElasticNet()).holdout.folds
_CHECKS = {"dtype": [np.float64, np.float32], "ensure_all_finite": False, "accept_sparse": "csr"}


def _is_ready(array: Any, dimensions: int) -> bool:
    """Whether it needs no conversion. scikit-learn's own check takes as long as a small fit."""
    is_plain = type(array) is np.ndarray and array.dtype == np.float64
    return is_plain and array.ndim == dimensions and array.size > 0


def _folds(X: Any, y: Any, weights: Any) -> Any:
    """Folds by each row's values, so that copies of a row stay together, as a weight would."""
    mix = np.cos(np.arange(X.shape[1])) + 2
    marks = np.asarray(X @ mix + y.reshape(len(y), -1).sum(axis=1), float)
    marks = marks.view(np.int64) >> 16  # the last bits depend on the order of the sum
    distinct = np.unique(marks if weights is None else marks[weights > 0])
    if len(y) < _FOLDS:
        raise DataError(f"X has {counted(len(y), 'sample')}, too few to choose alpha. Give alpha.")
    return np.searchsorted(distinct, marks) % _FOLDS if len(distinct) >= _FOLDS else None


class Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A stand-in for `LinearRegression` or, with an `alpha`, for `Ridge`, `Lasso` or `ElasticNet`.

    The penalty is on predictors at unit variance: ridge at `l1_ratio` 0, and the lasso at 1. With
    `alpha=None`, cross-validation chooses it. X may be sparse. After fitting, `fit_` is the whole
    `Fit`, or a list with one for each target. Where that has aliased terms, `coef_` is the solution
    of least norm.

    >>> from leastwise.sklearn import Regressor
    >>> Regressor().fit([[1], [2], [3]], [3, 5, 7]).predict([[2.5]]).round(9).tolist()
    [6.0]
    """

    _is_weighted: bool

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        alpha: float | None = 0.0,
        l1_ratio: float = 0.0,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.positive = positive

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._train(X, y, sample_weight, None)

    @available_if(lambda self: self.alpha is not None)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one fit on all the rows so far."""
        return self._train(X, y, sample_weight, getattr(self, "fit_", None))

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(
            self,
            X,
            reset=False,
            skip_check_array=_is_ready(X, 2),
            **_CHECKS,
        )
        try:
            columns = [each.predict(X, check_range=False) for each in self._predictors]
        except DataError:
            assert_all_finite(X, input_name="X")
            raise
        values: Floats = columns[0] if self.coef_.ndim == 1 else np.column_stack(columns)
        if np.isnan(values.sum()):  # a gap shows in the result, so only then is X searched
            assert_all_finite(X, input_name="X")
        return values

    def _train(self, X: Any, y: Any, weights: Any, before: Fit | list[Fit] | None) -> Self:
        ready = _is_ready(X, 2) and _is_ready(y, 1) and len(X) == len(y) and np.isfinite(y).all()
        X, y = validate_data(
            self,
            X,
            y,
            before is None,
            skip_check_array=ready,
            y_numeric=True,
            multi_output=True,
            **_CHECKS,
        )
        targets = y.T if y.ndim > 1 else [y]
        if weights is None and before is not None and self._is_weighted:
            weights = 1.0
        if weights is not None:
            weights = (
                np.full(len(y), weights) if np.isscalar(weights) else np.asarray(weights, float)
            )
            if weights.shape != (len(y),):
                raise DataError(f"sample_weight must have one value for each of {len(y):,} rows.")
            assert_all_finite(weights, input_name="sample_weight")
            if not weights.any():
                raise DataError("Sample weights must contain at least one non-zero number.")
        names = getattr(self, "feature_names_in_", None)
        rows = X if names is None or hasattr(X, "tocsr") else dict(zip(names, X.T, strict=True))
        try:
            folds = _folds(X, y, weights) if self.alpha is None else None
            earlier = [before] if isinstance(before, Fit) else before
            fits = self._fits(rows, targets, weights, folds, earlier)
        except DataError:
            assert_all_finite(X, input_name="X")
            raise
        if fits[0].rows_dropped:  # the fit finds gaps at no cost, so only then is X searched
            assert_all_finite(X, input_name="X")
        self._predictors = [each.least_norm() for each in fits]
        self._is_weighted = weights is not None
        coefs = np.array([each.coef for each in self._predictors])
        slopes = coefs[:, int(self.fit_intercept) :]
        intercepts = coefs[:, 0] if self.fit_intercept else np.zeros(len(fits))
        each: Any = slice(None) if y.ndim > 1 else 0
        self.fit_, self.coef_, self.intercept_ = fits[each], slopes[each], intercepts[each]
        self.rank_ = fits[0].rank - int(self.fit_intercept)
        return self

    def _fits(
        self, rows: Any, targets: Any, weights: Any, folds: Any, before: list[Fit] | None
    ) -> list[Fit]:
        if before is None:
            options: dict[str, Any] = {} if weights is None else {"weights": weights}
            if not self.fit_intercept:
                options["intercept"] = False
            if folds is not None:
                options["cluster"] = folds
            if self.positive:
                options["positive"] = True
            if self.alpha != 0:
                options["penalty"] = ElasticNet(self.alpha, self.l1_ratio)
            return [*fit_targets(rows, targets, Options.of(options))]
        if len(before) != len(targets):
            raise DataError(f"y has {len(targets)} targets, but earlier rows had {len(before)}.")
        return [
            old.update(rows, y, weights=weights) for old, y in zip(before, targets, strict=True)
        ]
