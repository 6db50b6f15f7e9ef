"""A factor's adjusted means, and the differences between them with Tukey's correction."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from leastwise.analyse.changes import is_undetermined, with_percents
from leastwise.analyse.grid import cell_rows, evenly
from leastwise.arrays import Floats, to_host
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.design.target import in_units, is_transformed
from leastwise.errors import OptionError, quote, suggestion
from leastwise.formula.syntax import columns_in, name
from leastwise.infer.linear import centred, combinations
from leastwise.infer.tukey import critical_range, range_p
from leastwise.model.record import Model
from leastwise.moments.products import level_sums
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.batch import Batch
from leastwise.read.labels import level_name

_MOST_ROWS = 10_000


class Adjusted:
    """Each level of a factor, within each level of `by`, with everything else averaged out."""

    def __init__(
        self, model: Model, data: Callable[[], Dataset], factor: str, by: str | None, over: str
    ) -> None:
        if over not in ("levels", "rows"):
            raise OptionError(f"over must be 'levels' or 'rows', not {quote(over)}.")
        self.model, self._data, self.over = model, data, over
        self.chosen = [_factor_named(model.spec, each) for each in (by, factor) if each is not None]
        if len(set(self.chosen)) < len(self.chosen):
            raise OptionError(f"by must be another factor than {quote(factor)}.")
        self.count = len(model.design.levels[self.chosen[-1]])
        self.groups = 1 if by is None else len(model.design.levels[self.chosen[0]])
        self.evened: dict[int, None] = {}
        """The factors whose levels were given equal weights."""
        self.held: dict[str, float] = {}
        """The columns that were held at their means."""

    def means(self, level: float) -> dict[str, Any]:
        model, target = self.model, self.model.spec.target
        if model.absorbed:
            raise OptionError(
                "Absorbed effects take the intercept's place, so the levels have differences but "
                "no means. Ask for pairs, or put the absorbed factors before the |."
            )
        _refuse_many(self.groups * self.count, "means")
        rows = self._rows(range(len(model.spec.pieces))).reshape(-1, model.design.width)
        rows[:, 0] = 1
        table = self._table(centred(model.solution, rows), level)
        table = {key: table[key] for key in ("estimate", "se", "low", "high", "df")}
        if is_transformed(target):
            keys = {"prediction": "estimate", "prediction_low": "low", "prediction_high": "high"}
            table |= {new: in_units(target, table[key]) for new, key in keys.items()}
        places = np.indices((self.groups, self.count)).reshape(2, -1)[-len(self.chosen) :]
        return _named(model.design, self.chosen, places, [*table]) | table

    def pairs(self, level: float) -> dict[str, Any]:
        """Each level of `by` is a family of its own."""
        model, factor = self.model, self.chosen[-1]
        model.covariance_for("A comparison of pairs")
        if self.count < 2:
            raise OptionError(f"{quote(model.spec.variables[factor].label)} has only one level.")
        _refuse_many(self.groups * self.count * (self.count - 1) // 2, "pairs")
        first, second = np.triu_indices(self.count, 1)
        rows = self._rows([i for i, p in enumerate(model.spec.pieces) if factor in p.factors])
        table = self._table((rows[:, first] - rows[:, second]).reshape(-1, rows.shape[2]), level)
        margin = critical_range(level, self.count, table["df"]) / 2**0.5 * table["se"]
        table["p"] = range_p(2**0.5 * table["t"], self.count, table["df"])
        table |= {"low": table["estimate"] - margin, "high": table["estimate"] + margin}
        table = with_percents(model.spec, table)
        group, pair = np.indices((self.groups, len(first))).reshape(2, -1)
        places = [group, first[pair]][-len(self.chosen) :]
        versus = _levels(model.design, factor, second[pair])
        return (
            _named(model.design, self.chosen, places, ["versus", *table])
            | {"versus": versus}
            | table
        )

    def _table(self, rows: Floats, level: float) -> dict[str, Floats]:
        rows[is_undetermined(self.model, rows)] = np.nan
        return combinations(self.model.solution, rows, self.model.covariance, level, with_df=True)

    def _rows(self, pieces: Sequence[int]) -> Floats:
        """By group, level and column, in the order that levels are shown."""
        design = self.model.design
        usual = self._over_rows(pieces) if self.over == "rows" else self._over_levels(pieces)
        rows = cell_rows(design, self.chosen, usual)[np.ix_(*map(design.order, self.chosen))]
        return rows.reshape(self.groups, self.count, design.width)

    def _over_rows(self, pieces: Sequence[int]) -> dict[int, Floats]:
        design = self.model.design

        def sums(rows: FittedRows) -> Floats:
            encoder, zeros = Encoder(design.spec, rows.sample.batch), np.zeros(design.width)
            block = encoder.block(design, encoder.codes(design), target=False)
            return level_sums(block, zeros, rows.sample.frequency, np.zeros(block.size, int), 1)

        totals = self._data().run(Pass(sums, Fitted(self.model, thorough=False)))[0]
        each = np.split(totals / totals[0], design.starts)[1:]
        return {i: each[i].reshape(design.shape(design.spec.pieces[i].factors)) for i in pieces}

    def _over_levels(self, pieces: Sequence[int]) -> dict[int, Floats]:
        """As emmeans does: numbers at their means, and other factors' levels in equal shares."""
        design, spec = self.model.design, self.model.spec
        own = {i: spec.pieces[i] for i in pieces if i}
        used = {v for piece in own.values() for v in spec.terms[piece.term].variables}
        numbers = [spec.variables[v].node for v in sorted(used - {*design.levels})]
        offset = spec.offset if 0 in pieces else None
        self.held = self._column_means([n for node in (*numbers, offset) for n in columns_in(node)])
        encoder = Encoder(spec, Batch({n: np.array([v]) for n, v in self.held.items()}, 1))
        usual = {} if offset is None else {0: np.array(-encoder.evaluate(offset)[0])}
        for index, piece in own.items():
            shares = evenly(design, index)
            for axis, factor in enumerate(piece.factors):
                variable, levels = spec.variables[factor], design.levels[factor]
                code = -1
                if self.held.keys() >= {*columns_in(variable.node)}:  # as in x + I(x > 40)
                    code = encoder.labels(variable).recoded(levels)[0]
                if code >= 0:
                    shares = shares * len(levels) * (np.indices(shares.shape)[axis] == code)
                elif factor not in self.chosen:
                    self.evened[factor] = None
            with np.errstate(all="ignore"):
                usual[index] = shares * (
                    encoder.monomial(piece.monomial)[0] if piece.monomial else 1
                )
        if not all(np.isfinite(values).all() for values in usual.values()):
            raise OptionError(f"A term has no value at its column's mean. {_OVER_ROWS}")
        return usual

    def _column_means(self, names: Sequence[str]) -> dict[str, float]:
        model, spec, names = self.model, self.model.spec, list(dict.fromkeys(names))
        for column in names:
            if spec.kinds[column].type == "text":
                raise OptionError(f"{quote(column)} is text, so it has no mean. {_OVER_ROWS}")
        is_known = spec.weights is None and spec.plain.keys() >= {*names}
        if not names or (is_known and model.moments and not model.absorbed):
            return {n: float(model.moments.means[spec.plain[n]]) for n in names if model.moments}

        def sums(rows: FittedRows) -> Floats:
            evaluate = Encoder(spec, rows.sample.batch).evaluate
            return np.array([rows.total(to_host(evaluate(name(column)))) for column in names])

        totals = self._data().run(Pass(sums, Fitted(model, thorough=False)))
        return dict(zip(names, (totals / model.counts.n).tolist(), strict=True))


_OVER_ROWS = "Average over the rows instead, with --over rows (over='rows' in Python)."


def _refuse_many(count: int, what: str) -> None:
    if count > _MOST_ROWS:
        raise OptionError(
            f"That would be {count:,} {what}, and the limit is {_MOST_ROWS:,}. Merge some levels, "
            "or test the ones that matter with a hypothesis."
        )


def _factor_named(spec: Spec, wanted: str) -> int:
    """By its label, as C(year), or by its column."""
    labels = {spec.variables[i].label: i for i in spec.factors}
    known = {n: i for i in reversed(spec.factors) for n in columns_in(spec.variables[i].node)}
    if (factor := (known | labels).get(wanted)) is None:
        advice = suggestion(str(wanted), list(labels), "factors") if labels else "It has none."
        if any(wanted in columns_in(variable.node) for variable in spec.absorbed):
            advice = f"It is absorbed: put it before the |, as C({wanted})."
        elif wanted in spec.quantities:
            advice = f"It is a number there: to take its values as levels, write C({wanted})."
        raise OptionError(f"{quote(wanted)} is not a factor of the model. {advice}")
    columns = {*columns_in(spec.variables[factor].node)}
    for i, other in enumerate(spec.variables[1:], 1):
        if i != factor and columns & {*columns_in(other.node)}:
            raise OptionError(
                f"{quote(wanted)} cannot change while {quote(other.label)} stays as it is. Use a "
                "contrast between values of the column instead."
            )
    return factor


def _named(
    design: Design, factors: Sequence[int], places: Any, taken: Sequence[str]
) -> dict[str, Any]:
    """A column of levels for each factor, under a name that no column of figures has."""
    found = {}
    for factor, own in zip(factors, places, strict=True):
        variable = design.spec.variables[factor]
        title = variable.column or variable.label
        found[f"C({title})" if title in taken else title] = _levels(design, factor, own)
    return found


def _levels(design: Design, factor: int, places: Any) -> Any:
    """Those at these places in the order shown. Numbers and truth values keep their type."""
    levels, names = design.levels[factor], design.level_names(factor)
    order = np.array(design.order(factor))[places]
    if set(names) <= {"True", "False"} and levels.dtype != object:
        return levels[order].astype(bool)
    is_number = levels.dtype != object and names == [*map(level_name, levels)]
    return levels[order] if is_number else [names[k] for k in order]
