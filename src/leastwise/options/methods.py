"""The settings of gradient descent and of the penalties."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from leastwise.errors import OptionError
from leastwise.options.declare import several

MOST_EPOCHS = 10**12
_MOST_ALPHAS = 1000


@dataclass(frozen=True)
class GradientDescent:
    """Fit by gradient descent.

    With `rate`, take exactly `epochs` textbook steps (1,000 by default) on the raw columns.
    Without it, scale the columns, accelerate, and stop on convergence or after `epochs`.
    `start` has a weight for each term, the intercept first, and is zeros by default.

    >>> fit = lw.fit("examples/houses.csv", "price ~ area", solver=lw.GradientDescent())
    >>> fit.coef.round().tolist()
    [55475.0, 2447.0]
    """

    rate: float | None = None
    epochs: int | None = None
    start: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        try:
            if self.rate is not None:
                object.__setattr__(self, "rate", float(self.rate))
            if self.start is not None:
                object.__setattr__(self, "start", tuple(map(float, self.start)))
            whole = self.epochs is None or int(self.epochs) == self.epochs
        except (TypeError, ValueError, OverflowError) as error:
            raise OptionError("rate and epochs take a number, and start a list of them.") from error
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise OptionError(f"The rate must be a positive number, not {self.rate}.")
        if self.epochs is not None:
            if not (whole and 1 <= self.epochs <= MOST_EPOCHS):
                raise OptionError(f"epochs must be a whole number from 1 to {MOST_EPOCHS:.0e}.")
            object.__setattr__(self, "epochs", int(self.epochs))
        if not all(map(math.isfinite, self.start or ())):
            raise OptionError("start must hold finite numbers.")


@dataclass(frozen=True)
class ElasticNet:
    """A mix of the lasso, in the share `l1_ratio`, and ridge.

    With no `alpha`, cross-validation chooses it, from `alphas` if they are given. The `rule` "min"
    takes the one of least error, and "1se" the strongest within a standard error of that.

    >>> lw.Lasso(alphas=[0.1, 1, 10], rule="1se").alphas
    (10.0, 1.0, 0.1)
    """

    alpha: float | None = None
    l1_ratio: float = 0.5
    _: KW_ONLY
    alphas: Sequence[float] | None = None
    rule: str = "min"

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "l1_ratio", float(self.l1_ratio))
            if self.alpha is not None:
                object.__setattr__(self, "alpha", float(self.alpha))
            if self.alphas is not None:
                falling = sorted(set(map(float, several("alphas", self.alphas))), reverse=True)
                object.__setattr__(self, "alphas", tuple(falling))
        except (TypeError, ValueError) as error:
            raise OptionError("alpha and l1_ratio take a number, and alphas a list.") from error
        for alpha in (self.alpha, *(self.alphas or ())):
            if alpha is not None and not 0 < alpha < math.inf:
                raise OptionError(f"alpha must be positive, not {alpha}. For 0, give no penalty.")
        if self.alphas is not None and not 0 < len(self.alphas) <= _MOST_ALPHAS:
            raise OptionError(f"alphas must hold from 1 to {_MOST_ALPHAS:,} values.")
        if self.rule not in ("min", "1se"):
            raise OptionError(f"rule must be 'min' or '1se', not {self.rule!r}.")
        if self.alpha is not None and (self.alphas or self.rule != "min"):
            raise OptionError("alphas and rule say how to choose alpha, so give no alpha too.")
        if not 0 <= self.l1_ratio <= 1:
            raise OptionError(f"l1_ratio must be from 0 to 1, not {self.l1_ratio}.")

    @property
    def name(self) -> Literal["ridge", "lasso", "elastic net"]:
        return "ridge" if self.l1_ratio == 0 else "lasso" if self.l1_ratio == 1 else "elastic net"


class Ridge(ElasticNet):
    """Shrink every coefficient. With no `alpha`, cross-validation chooses it.

    >>> lw.fit("examples/houses.csv", "price ~ area", penalty=lw.Ridge(1)).coef.round().tolist()
    [182327.0, 1224.0]
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        alphas: Sequence[float] | None = None,
        rule: str = "min",
    ) -> None:
        super().__init__(alpha, 0.0, alphas=alphas, rule=rule)


class Lasso(ElasticNet):
    """Shrink, and set the weakest coefficients to zero. No `alpha`: cross-validate for it.

    >>> fit = lw.fit("examples/houses.csv", "price ~ area + rooms", penalty=lw.Lasso(20_000))
    >>> fit.coef.round().tolist()
    [109722.0, 1924.0, 0.0]
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        alphas: Sequence[float] | None = None,
        rule: str = "min",
    ) -> None:
        super().__init__(alpha, 1.0, alphas=alphas, rule=rule)
