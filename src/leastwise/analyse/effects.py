"""Average marginal effects and contrasts.

Each is the fitted value of an average change in the block's row, so it is a linear function of the
coefficients. Only the terms that change are evaluated, and the rows are read only if they matter.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array, Floats, Integers, to_host
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder, cell_codes
from leastwise.design.layout import Design
from leastwise.design.select import Sample
from leastwise.design.shown import level_names, shown_level
from leastwise.design.target import log_of_base
from leastwise.errors import DataError, FormulaError, OptionError, quote, suggestion
from leastwise.formula.syntax import columns_in
from leastwise.infer.linear import combinations, undetermined
from leastwise.model.record import Model
from leastwise.options.reading import Reading
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted
from leastwise.passes.new_rows import new_dataset, open_new
from leastwise.predict.extrapolation import warn_of_extrapolation
from leastwise.predict.forecast import unseen
from leastwise.read.batch import Batch, Column, as_labels, is_missing, take_rows
from leastwise.read.source import Kind
from leastwise.transforms.dual import Dual

_MOST_GROUPS = 1000


@dataclass(frozen=True)
class _Change:
    """Something that happens to every row."""

    design: Design
    pieces: Sequence[int]
    """Those of the spec's pieces that it alters."""
    values: Mapping[str, Column]
    """Columns that it sets, each to one value."""
    slope: str | None = None
    """The column by which the row is differentiated."""
    factor: int | None = None
    """The factor that is set to its first level."""

    def needs_rows(self) -> bool:
        spec = self.design.spec
        for index in self.pieces:
            piece = spec.pieces[index]
            variables = [*piece.factors, *(i for i, _ in piece.monomial)]
            if self.slope is not None:
                if spec.plain.get(self.slope) != self.design.starts[index]:
                    return True
            elif any(
                set(columns_in(spec.variables[i].node)) - set(self.values)
                for i in variables
                if i != self.factor
            ):
                return True
        return False

    def sums(
        self, batch: Batch, weights: Floats | None, groups: Integers | None, count: int
    ) -> Floats:
        """For each group, the sum of the changed rows' entries in a block."""
        design, spec = self.design, self.design.spec
        if self.values:
            own = {
                name: batch[name]
                for name in spec.predictors
                if name not in self.values and name in batch
            }
            fixed = {n: take_rows(v, np.zeros(batch.size, np.intp)) for n, v in self.values.items()}
            batch = Batch(own | fixed, batch.size, batch.origin, kept=batch.kept)
        encoder = Encoder(spec, batch, None if self.slope is None else self._lift)
        sums = np.zeros((count, design.width))
        for index in self.pieces:
            piece, start = spec.pieces[index], design.starts[index]
            value = encoder.monomial(piece.monomial) if piece.monomial else 1.0
            value = to_host(encoder.evaluate.spread(getattr(value, "slope", value)))
            value = value if weights is None else value * weights
            cells, size = groups, 1
            if piece.factors:
                codes = {i: self._codes(encoder, i) for i in piece.factors}
                cells, size = cell_codes(design, codes, piece.factors)
                cells = cells if groups is None else groups.astype(np.int64) * size + cells
            total = value.sum() if cells is None else np.bincount(cells, value, count * size)
            sums[:, start : start + size] = np.reshape(total, (count, size))
        if self.values and not np.isfinite(sums.sum()):
            raise DataError("A term has no finite value in the scenario. Check its logs and roots.")
        return sums

    def _lift(self, name: str, values: Array) -> Any:
        return Dual(values, 1.0) if name == self.slope else values

    def _codes(self, encoder: Encoder, factor: int) -> Integers:
        if factor == self.factor:
            return np.zeros(encoder.batch.size, np.int64)
        variable, known = self.design.spec.variables[factor], self.design.levels[factor]
        labels = encoder.labels(variable)
        if (codes := labels.recoded(known)).min() < 0:
            code = labels.codes[codes.argmin()]
            kind = self.design.spec.kind_of(variable)
            level = shown_level(labels.levels[code], kind) if code >= 0 else "missing"
            offer = suggestion(level, level_names(known, kind), "levels")
            raise DataError(f"{unseen(variable, level)} {offer}")
        return codes


def effects(
    model: Model, data: Callable[[], Dataset], by: str | None, level: float
) -> dict[str, Any]:
    design, spec = model.design, model.spec
    holding: dict[str | int, list[int]] = {}
    for index, piece in enumerate(spec.pieces[1:], 1):
        names = {n for i, _ in piece.monomial for n in columns_in(spec.variables[i].node)}
        keys: list[str | int] = [*(names & spec.quantities.keys()), *piece.factors]
        for key in keys:
            holding.setdefault(key, []).append(index)
    changes: dict[str | int, _Change] = {}
    for i, variable in enumerate(spec.variables[1:], 1):
        if variable.role == "factor":
            changes[i] = _Change(design, holding[i], {}, factor=i)
        for name in columns_in(variable.node) if variable.role != "factor" else ():
            if name in holding:
                changes.setdefault(name, _Change(design, holding[name], {}, slope=name))
    groups, means = _averages(model, data, list(changes.values()), by)

    labels: list[tuple[str, str]] = []
    rows = [np.zeros((0, len(groups), design.width))]
    for key, mean in zip(changes, means, strict=True):
        if isinstance(key, str):
            labels.append((key, "per day" if spec.kinds[key].type == "date" else "per unit"))
            rows.append(mean[None])
            continue
        baseline, *others = design.order(key)
        words = design.level_names(key)
        label = spec.variables[key].column or spec.variables[key].label
        labels += [(label, f"{words[k]} vs {words[baseline]}") for k in others]
        at_baseline = _at_level(design, key, baseline, mean)
        rows += [(_at_level(design, key, k, mean) - at_baseline)[None] for k in others]
    table: dict[str, Any] = {
        "predictor": [predictor for predictor, _ in labels for _ in groups],
        "change": [change for _, change in labels for _ in groups],
    }
    if by is not None:
        table["by"] = groups * len(labels)
    return table | _table(model, np.concatenate(rows).reshape(-1, design.width), level)


def _at_level(design: Design, factor: int, level: int, at_first: Floats) -> Floats:
    """Rows in which the factor had its first level, moved to another."""
    moved = np.zeros_like(at_first)
    for piece, start, stop in zip(
        design.spec.pieces, design.starts, design.starts[1:], strict=False
    ):
        if factor in piece.factors:
            step = math.prod(design.shape(piece.factors[piece.factors.index(factor) + 1 :]))
            moved[:, start:stop] = np.roll(at_first[:, start:stop], level * step, axis=1)
    return moved


def contrast(
    model: Model, data: Callable[[], Dataset], a: Any, b: Any, level: float, reading: Reading
) -> dict[str, Any]:
    """From scenario `a` to scenario `b`."""
    spec, scenarios = model.spec, [_scenario(model, a, reading), _scenario(model, b, reading)]
    named = {*scenarios[0], *scenarios[1]}
    if not named:
        raise OptionError("Name at least one predictor in a scenario, as in {'TV': 100}.")
    touched = {index for index, term in enumerate(spec.terms) if named & spec.columns_of(term)}
    altered = [index for index, piece in enumerate(spec.pieces) if piece.term in touched]
    _, (before, after) = _averages(
        model, data, [_Change(model.design, altered, s) for s in scenarios], None
    )
    table = _table(model, after - before, level)
    if np.isnan(table["estimate"][0]):
        raise DataError(
            "The fit cannot determine this contrast: it changes a term that training never varied "
            "on its own. See the notes on aliased terms."
        )
    return table


def _scenario(model: Model, values: Any, reading: Reading) -> dict[str, Column]:
    spec = model.spec
    if isinstance(values, Mapping) and not values:
        return {}
    if not isinstance(values, Mapping):
        raise OptionError("A scenario is a dict of predictors and their values, like {'TV': 100}.")
    source = open_new(spec, reading, values)
    folded = {name.casefold(): name for name in spec.predictors}
    names = [n if n in spec.predictors else folded.get(n.casefold(), n) for n in source.names]
    absorbed = {name for variable in spec.absorbed for name in columns_in(variable.node)}
    for name in names:
        if name in absorbed:
            raise OptionError(f"A contrast cannot change {quote(name)}, which is absorbed.")
        if name not in spec.predictors:
            offer = suggestion(name, spec.predictors, "predictors")
            raise FormulaError(f"{quote(name)} is not a predictor of the model. {offer}")
    if source.count() != 1:
        raise OptionError("A scenario has one value for each predictor that it names.")
    (batch,) = new_dataset(source, model.design, reading, names).run(Pass(lambda batch: [batch]))
    for name in set(names) & set(spec.needed):
        if is_missing(batch[name]).any():
            raise DataError(f"The scenario's value of {quote(name)} is missing.")
    numeric = [name for name in names if name in spec.quantities]
    warn_of_extrapolation(model, numeric, np.array([[float(batch[n][0]) for n in numeric]] * 2))
    return {name: batch[name] for name in names}


def _averages(
    model: Model, data: Callable[[], Dataset], changes: Sequence[_Change], by: str | None
) -> tuple[list[str], list[Floats]]:
    """The groups' names; and for each change, its mean row in each group."""
    reading = {i: change for i, change in enumerate(changes) if change.needs_rows()}
    names, found = [""], dict[int, Floats]()
    if reading or by is not None:
        names, found = _means_over_rows(model, data(), reading, by)

    def without_rows(change: _Change) -> Floats:
        row = Batch({} if change.slope is None else {change.slope: np.ones(1)}, 1)
        return np.repeat(change.sums(row, None, None, 1), len(names), axis=0)

    return names, [found[i] if i in found else without_rows(c) for i, c in enumerate(changes)]


def _means_over_rows(
    model: Model, data: Dataset, changes: Mapping[int, _Change], by: str | None
) -> tuple[list[str], dict[int, Floats]]:
    if by is not None:
        by = by if by in model.spec.kinds else data.source.match(by)

    def sums(sample: Sample) -> CellSums | None:
        if by is not None:
            sample = sample.keep(~is_missing(sample.batch[by]))
        batch, weights = sample.batch, sample.frequency
        if not batch.size:
            return None

        def add_up(codes: Integers | None, count: int) -> Floats:
            if count > _MOST_GROUPS:
                raise OptionError(f"by must be a factor, with at most {_MOST_GROUPS:,} levels.")
            sizes = [sample.n] if codes is None else np.bincount(codes, weights, count)
            each = (change.sums(batch, weights, codes, count) for change in changes.values())
            return np.column_stack([sizes, *each])

        if by is None:
            return CellSums((np.zeros(1),), np.zeros(1, int), add_up(None, 1))
        return CellSums.of([as_labels(batch[by])], add_up)

    view, labels = Fitted(model, thorough=False), [] if by is None else [by]
    found = data.run(Pass(lambda rows: sums(rows.sample), view, labels=labels))
    if found is None:
        raise DataError(f"Column {quote(by)} is missing in every row used.")
    means = np.split(found.sums[:, 1:] / found.sums[:, :1], max(len(changes), 1), axis=1)
    kind = Kind("number") if by is None else model.spec.kinds.get(by) or data.kind_of(by)
    return level_names(found.levels[0], kind), dict(zip(changes, means, strict=False))


def _table(model: Model, rows: Floats, level: float) -> dict[str, Floats]:
    solution = model.solution
    rows[~np.isfinite(rows).all(axis=1)] = np.nan
    # Each row is scaled to about one spread of the data, the size that the slack is meant for.
    spreads = model.moments.spreads.clip(1e-300) if model.moments else 1.0
    with np.errstate(all="ignore"):
        typical = rows / np.abs(rows / spreads).max(axis=1, keepdims=True).clip(1e-300, 1e12)
        broken = undetermined(solution, typical @ solution.nulls.T, np.abs(typical))
    rows[broken.any(axis=1)] = np.nan
    table = combinations(solution, rows, model.covariance, level)
    if base := log_of_base(model.spec.target):
        for key, name in (
            ("estimate", "percent"),
            ("low", "percent_low"),
            ("high", "percent_high"),
        ):
            with np.errstate(over="ignore"):
                table[name] = 100 * np.expm1(table[key] * base)
    return table
