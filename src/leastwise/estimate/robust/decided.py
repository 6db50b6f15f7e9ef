"""Find the estimates that one row or one cluster decides: those that are lost without it.

The fit is exact there, so every score is zero along such an estimate. Hence, with no absorbed
effects, none need be looked for unless the meat is singular.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from leastwise.arrays import Array, Floats, Integers, looked_up, marked, to_host
from leastwise.design.select import Sample
from leastwise.design.shown import shown_level
from leastwise.errors import listing, printable, quote
from leastwise.estimate.robust.left_out import lost_without
from leastwise.estimate.robust.residuals import Residuals
from leastwise.estimate.robust.spectra import spectra
from leastwise.estimate.robust.totals import Key, Totals, totals
from leastwise.infer.covariance import Covariance
from leastwise.infer.leverage import FULL_LEVERAGE, Spectra
from leastwise.model.record import Estimate
from leastwise.moments.lengths import Lengths
from leastwise.passes.fitted import FittedRows

_MOST_NAMED = 5
_SUSPECT = 0.3
"""The leverage, net of absorbed effects, from which the whole leverage may be 1."""


@dataclass(frozen=True, eq=False)
class Deciders:
    noun: str
    directions: list[Floats] = field(default_factory=list)
    places: list[Callable[[], str]] = field(default_factory=list)
    """Not yet in words, since finding a row's line can be slow."""

    def __add__(self, other: "Deciders") -> "Deciders":
        return Deciders(self.noun, self.directions + other.directions, self.places + other.places)

    def marked(self, covariance: Covariance, model: Estimate) -> Covariance:
        """With what they decide, and a remark on it."""
        if not self.directions:
            return covariance
        directions = np.vstack(self.directions)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        _, sizes, basis = np.linalg.svd(directions, full_matrices=False)
        covariance = replace(covariance, decided=basis[sizes > 1e-4])
        lost = covariance.is_decided(model.solution.root())
        names = [
            quote(name) for name, is_lost in zip(model.design.names, lost, strict=True) if is_lost
        ]
        names = names or ["some combinations of terms"]
        places = [place() for place in self.places[:_MOST_NAMED]]
        places += [""] * (len(self.places) - len(places))
        remark = (
            f"There is no standard error for {listing(names, _MOST_NAMED)}. Such an estimate rests "
            f"on a single {self.noun} ({listing(places, _MOST_NAMED)}), and so the residuals "
            "cannot show how far off it is."
        )
        return replace(covariance, remarks=(*covariance.remarks, remark))


def _is_singular(meat: Floats, model: Estimate) -> bool:
    values = np.linalg.eigvalsh(meat)
    return bool(len(values) and values[0] <= 1e-9 * max(values[-1], model.variance))


def row_leverage(lengths: Lengths, rows: FittedRows) -> tuple[Floats, Floats]:
    """Of one copy of each row: net of the absorbed effects, and with those of the first factor."""
    net = whole = lengths(rows.block)
    if absorbed := rows.model.absorbed:
        whole = net + 1 / looked_up(absorbed.factors[0].weights, rows.groups[0])
    precision = rows.sample.precision
    return (net, whole) if precision is None else (net * precision, whole * precision)


def full_rows(rows: FittedRows, net: Floats, whole: Floats) -> Array:
    """Those with a leverage of 1. With several absorbed factors, it shows as an exact fit."""
    if len(rows.groups) < 2:
        return marked((whole > FULL_LEVERAGE) & (net > 1e-9))
    is_exact = rows.scaled_residuals**2 < 1e-14 * rows.model.variance
    return marked(is_exact & (net > _SUSPECT))


def deciding_rows(residuals: Residuals, meat: Floats | None) -> Deciders:
    """Without a meat to rule them out, they are always looked for."""
    none = Deciders("row")
    if meat is not None and not _is_singular(meat, residuals.model):
        return none
    return residuals.run(partial(_look, residuals.lengths), numbered=True, any_device=True) or none


def _look(lengths: Lengths, rows: FittedRows) -> Deciders | None:
    if not len(full := full_rows(rows, *row_leverage(lengths, rows))):
        return None
    batch = rows.sample.batch.take(full)
    places = [partial(batch.origin.place, int(row)) for row in batch.rows]
    return Deciders("row", [to_host(FittedRows(rows.model, Sample(batch)).z).T], [*places])


@dataclass(frozen=True, eq=False)
class Grouping:
    """One way to cluster the rows."""

    residuals: Residuals
    column: str
    key: Key
    noun: str = "cluster"

    def deciders(self, found: Totals, meat: Floats) -> Deciders:
        none = Deciders(self.noun)
        if found.leverage is None:
            if not _is_singular(meat, self.residuals.model):
                return none
            found = totals(self.residuals, [self.key], with_facts=True)[0][0]
        assert found.leverage is not None
        least = _SUSPECT if self.residuals.model.absorbed else FULL_LEVERAGE
        each = spectra(self.residuals, self.key, found, np.flatnonzero(found.leverage > least))
        return sum((self.deciders_among(found, *part) for part in each), none)

    def deciders_among(self, found: Totals, clusters: Integers, own: Spectra) -> Deciders:
        is_full, labels = own.is_full, found.labels[clusters]
        lost = {i: own.vectors[i, is_full[i]] for i in np.flatnonzero(is_full.any(axis=1))}
        if any(factor.column != self.column for factor in self.residuals.model.spec.absorbed):
            # The effects carry some of a cluster's leverage to the others, so refit without it.
            suspects = np.flatnonzero(((own.values > _SUSPECT) & ~is_full).any(axis=1))
            refits = lost_without(self.residuals, self.key, labels[suspects])
            lost |= {i: rows for i, rows in zip(suspects, refits, strict=True) if len(rows)}
        places = [partial(self._place, labels[i]) for i in sorted(lost)]
        return Deciders(self.noun, [*lost.values()], [*places])

    def _place(self, label: object) -> str:
        kind = self.residuals.model.spec.kinds[self.column]
        return f"{printable(self.column)} {printable(shown_level(label, kind))}"
