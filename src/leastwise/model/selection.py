"""`Selection`: the best model of each size that a search among terms found."""

import math
from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.options.search import Search


@dataclass(frozen=True, eq=False)
class Selection:
    search: Search
    terms: tuple[str, ...]
    """The candidates."""
    members: Mask
    """A row for each model, and a column for each term."""
    sizes: Integers
    """Each model's slopes."""
    rss: Floats
    n: float
    intercept: bool
    total: float
    """The RSS of no terms."""
    variance: float
    """σ² with all of them."""
    cv_mse: Floats | None = None

    def criteria(self) -> dict[str, Floats]:
        """As R's leaps has them, so AIC and BIC differ from a fit's own by a constant."""
        n, count = self.n, self.sizes + self.intercept
        with np.errstate(all="ignore"):
            share = np.where(self.sizes, self.rss / self.total, 1)  # with no terms, exactly
            left = np.where(count < n, share, np.nan)
            misfit = n * np.log(left.clip(1e-24))  # any less is rounding, and no reason to grow
            found = {
                "rss": self.rss,
                "adj_r2": 1 - left * (n - self.intercept) / (n - count),
                "cp": self.rss / (self.variance or math.nan) - n + 2 * count,
                "aic": misfit + 2 * count,
                "bic": misfit + math.log(n) * count,
            }
        return found if self.cv_mse is None else found | {"cv_mse": self.cv_mse}

    @property
    def chosen(self) -> int:
        values = self.criteria()[self.search.criterion.replace("cv", "cv_mse")]
        return int(np.nan_to_num(values, nan=np.inf).argmin())

    def columns(self) -> dict[str, object]:
        terms = [" + ".join(np.array(self.terms, object)[own]) or "(none)" for own in self.members]
        chosen = np.arange(len(terms)) == self.chosen
        return {"size": self.sizes, "terms": terms, **self.criteria(), "chosen": chosen}
