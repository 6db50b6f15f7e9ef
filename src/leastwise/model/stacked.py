"""`Stacked`: many fits of one design, each with the levels that its own rows had."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Integers, Mask
from leastwise.design.layout import Design
from leastwise.errors import counted, listing, quote
from leastwise.model.record import Model
from leastwise.moments.stack import Stack
from leastwise.solve.stacked import Solutions, Which, solve_stack


@dataclass(frozen=True, eq=False)
class Stacked:
    """Arrays have a row for each of the design's coefficients, and a column for each fit."""

    design: Design
    present: Mapping[int, Mask]
    n: Floats
    weight: Floats
    used: Mask
    """Whether a fit of these rows alone would have the coefficient."""
    solutions: Solutions

    @classmethod
    def of(
        cls, design: Design, stack: Stack, present: Mapping[int, Mask], n: Floats, rounding: float
    ) -> "Stacked":
        """The stack has the columns of the design's block."""
        used, taken = _used(design, present, len(n)), np.zeros((len(places(design)), len(n)))
        taken[-1 - len(used) : -1] = used
        solutions = solve_stack(stack.columns(places(design)), taken, n, rounding)
        return cls(design, present, n, stack.weight, used, solutions)

    @cached_property
    def too_few(self) -> Mask:
        return self.n < np.maximum(self.used.sum(axis=0), 1)  # type: ignore[no-any-return]

    @property
    def unsure(self) -> Integers:
        return np.flatnonzero(~(self.solutions.is_sure | self.too_few))

    def again(self, chosen: Integers, stack: Stack, rounding: float) -> None:
        """Solve some of the fits from better sums."""
        present = {factor: own[:, chosen] for factor, own in self.present.items()}
        better = Stacked.of(self.design, stack, present, self.n[chosen], rounding)
        self.solutions.put(chosen, better.solutions)

    @property
    def coef(self) -> Floats:
        coef = self.solutions.coef[int(not self.design.spec.intercept) :]
        return np.where(self.too_few, np.nan, coef) if self.too_few.any() else coef

    @property
    def df(self) -> Floats:
        return np.where(self.too_few, np.nan, self.n - self.solutions.rank)

    @property
    def variance(self) -> Floats:
        df = self.df
        return self.solutions.rss / np.where(df > 0, df, np.nan)

    @property
    def se(self) -> Floats:
        """The classical ones."""
        variances = self.solutions.variances[int(not self.design.spec.intercept) :] * self.variance
        return np.sqrt(variances, out=variances)

    @property
    def r2(self) -> Floats:
        total = self.solutions.explained + self.solutions.rss
        return self.solutions.explained / np.where((total > 0) & ~self.too_few, total, np.nan)

    def centred(self, which: Which, columns: Sequence[Floats]) -> list[Floats]:
        """From a block's columns, the target first, to those of each row's own fit."""
        return self.solutions.centred(which, [columns[j - 1] for j in places(self.design)[1:]])

    def fitted(self, which: Which, centred: list[Floats], codes: Mapping[int, Integers]) -> Floats:
        """NaN where a row's own fit cannot tell."""
        values = self.solutions.fitted(which, centred[:-1])
        if self.too_few.any():
            values[self.too_few[which]] = np.nan
        for factor, own in codes.items():
            values[~self.present[factor][own, np.arange(len(self.n))[which]]] = np.nan
        return values

    def reasons(self) -> tuple[Integers, list[str]]:
        """Why a fit has nulls: its place among some sentences, or -1."""
        codes, coef = np.full(len(self.n), -1), self.coef
        troubled = np.flatnonzero((self.solutions.rank < len(coef)) | ~(self.df > 0))
        if not len(troubled):
            return codes, []
        counts = np.where(self.df > 0, -1, self.n)[troubled].astype(np.int32)
        flags = np.vstack([np.isnan(coef), *self.present.values()])[:, troubled]
        facts = np.hstack([counts.view(np.uint8).reshape(-1, 4), np.packbits(flags.T, axis=1)])
        facts = np.ascontiguousarray(facts).view(f"V{facts.shape[1]}")[:, 0]
        _, examples, codes[troubled] = np.unique(facts, return_index=True, return_inverse=True)
        return codes, [*map(self.reason, troubled[examples])]

    def reason(self, index: int) -> str:
        design, used, n = self.design, self.used[:, index], self.n[index]
        if self.too_few[index]:
            return too_few_rows(n, int(used.sum()))
        lacking = []
        for factor, present in self.present.items():
            order, names = design.order(factor), design.level_names(factor)
            if absent := [quote(names[k]) for k in order if not present[k, index]]:
                words = f"{quote(design.spec.variables[factor].label)} is never "
                words += listing(absent, joint="or")
                if not present[order[0], index]:
                    first = next(names[k] for k in order if present[k, index])
                    words += f", so its baseline is {quote(first)}"
                lacking.append(words + ".")
        coef = self.solutions.coef[int(not design.spec.intercept) :, index]
        aliased = [design.names[j] for j in np.flatnonzero(used & np.isnan(coef))]
        return " ".join([*lacking, *shortfalls(aliased, n - self.solutions.rank[index])])


def is_too_small(model: Model) -> bool:
    """Whether it has fewer rows than coefficients, so that which of them it estimates is chance."""
    return not model.penalised and model.counts.n < len(model.design.names)


def too_few_rows(rows: float, terms: int) -> str:
    if not rows:
        return "There are no usable rows."
    return f"Too few rows: {rows:,.0f}, for {counted(terms, 'coefficient')}."


def shortfalls(aliased: Sequence[str], df: float) -> list[str]:
    found = []
    if aliased:
        verb = "are" if len(aliased) > 1 else "is"
        found.append(
            f"{listing(map(quote, aliased))} {verb} constant, or collinear with other terms."
        )
    if df <= 0:
        found.append("Too few rows for standard errors.")
    return found


def places(design: Design) -> Integers:
    """The block's columns in the order that they are solved: constant, predictors, target."""
    return np.array([0, *design.columns[design.columns > 0], 1])


def _used(design: Design, present: Mapping[int, Mask], count: int) -> Mask:
    """A fit has no coefficient for a level that it lacks, nor for the first that it has."""
    spec, used, beyond_first = design.spec, np.ones((len(design.columns), count), bool), {}
    for factor, own in present.items():
        order = design.order(factor)
        beyond_first[factor] = np.empty_like(own)
        beyond_first[factor][order] = own[order] & (np.cumsum(own[order], axis=0) > 1)
    for row, column in zip(used, design.columns, strict=True):
        if column >= spec.dense_width:
            piece = spec.pieces[index := design.piece_of[column - 1]]
            cell = np.unravel_index(column - design.starts[index], design.shape(piece.factors))
            for factor, level in zip(piece.factors, cell, strict=True):
                is_full = factor in spec.terms[piece.term].full
                row &= (present if is_full else beyond_first)[factor][level]
    return used
