"""Predict each row by the model of its group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.design.counts import Counts
from leastwise.design.encode import Encoder
from leastwise.design.layout import Design
from leastwise.design.select import weights_in
from leastwise.design.shown import shown_level
from leastwise.design.target import in_units, log_of_base, smeared
from leastwise.errors import counted, quote, warn
from leastwise.infer.linear import critical_t
from leastwise.model.groups import GroupModels
from leastwise.model.record import Estimate
from leastwise.model.stacked import is_too_small
from leastwise.moments.stacking import Columns
from leastwise.options.declare import one_of
from leastwise.passes.base import Pass, View
from leastwise.passes.dataset import Dataset
from leastwise.passes.new_rows import new_dataset
from leastwise.predict.forecast import Refusal, forecast, raise_first
from leastwise.predict.predictor import BOUNDS, Predictor
from leastwise.read.batch import Batch, as_labels, is_missing
from leastwise.read.source import Source
from leastwise.solve.solution import Solution

Table = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class GroupPredictor:
    targets: Sequence[GroupModels]
    scale: str
    level: float | None = None
    """Of the intervals. With None, there are only predictions."""
    unseen: str | None = None
    """Whether a new group or level is an "error", or gets a "null"."""

    def __post_init__(self) -> None:
        one_of(("error", "null"))("With a model for each group, unseen", self.unseen or "error")
        if self.level is not None:
            critical_t(self.level, 1)

    @property
    def keys(self) -> list[str]:
        return [self._key(key, models) for models in self.targets for key in self._own_keys(models)]

    @property
    def view(self) -> View:
        stacked = self.targets[0].stacked
        return View(width=1 + stacked.design.width // 4 if stacked else 0)

    def dataset(self, source: Source) -> Dataset:
        models = self.targets[0]
        spec, kinds = models.spec, dict(models.spec.kinds)
        for name, levels in zip(models.by, models.groups.levels, strict=True):
            if kinds[name].type == "text":
                kinds[name] = kinds[name]._replace(levels=frozenset(levels))
        weights = [spec.weights] if self.level and spec.weights in source.names else []
        names = list(dict.fromkeys(filter(None, (*spec.predictors, *models.by, *weights))))
        spec = replace(spec, kinds=kinds, cluster=(*spec.cluster, *models.by))
        design = Design(spec, models.stacked.design.levels if models.stacked else {})
        return new_dataset(source, design, models.reading, names)

    def table(self, source: Source) -> Table:
        """It refuses a row that no group knows, and warns of those that only their own cannot."""
        data = self.dataset(source)
        found = data.run(Pass(self._strictly, self.view, ordered=True))
        parts, lacking, whys = found or ([], 0, [])
        self.warn(data)
        if lacking:
            warn(f"There is no prediction for {counted(lacking, 'row')}. {whys[0]}")
        return {key: np.concatenate([np.zeros(0), *(p[key] for p in parts)]) for key in self.keys}

    def warn(self, data: Dataset) -> None:
        for note in data.source.notes:
            warn(note)

    def predicted(self, batch: Batch) -> tuple[Table, list[Refusal], list[Refusal]]:
        """Also the rows that no model could predict, and those that only their group's cannot."""
        table, refusals, lacking = dict[str, Floats](), list[Refusal](), list[Refusal]()
        for models in self.targets:
            own = {key: np.full(batch.size, np.nan) for key in self._own_keys(models)}
            which = models.groups.of_rows(batch, models.by)
            refusals += _strangers(models, batch, np.flatnonzero(which < 0))
            is_alone = np.isin(which, [*models.alone, *models.failures])
            if models.stacked and len(rows := np.flatnonzero((which >= 0) & ~is_alone)):
                part = batch if len(rows) == batch.size else batch.take(rows)
                more, refused, untold = self._stacked(models, part, which[rows])
                for key, values in more.items():
                    own[key][rows] = values
                refusals += (each._replace(rows=rows[each.rows]) for each in refused)
                if len(untold):
                    why = partial(_untold, models, which[rows[untold]])
                    lacking.append(Refusal("unknown", rows[untold], why))
            alone = np.flatnonzero(is_alone)[np.argsort(which[is_alone], kind="stable")]
            for rows in (
                np.split(alone, np.flatnonzero(np.diff(which[alone])) + 1) if len(alone) else ()
            ):
                model = models.alone.get(which[rows[0]])
                if model is None or is_too_small(model):
                    lacking.append(Refusal("unknown", rows, partial(_untold, models, which[rows])))
                    continue
                found = forecast(model, batch.take(rows))
                more = Predictor(model, self.scale, self.level or 0.95).columns(found)
                for key in own.keys() & more.keys():
                    own[key][rows] = more[key]
                for each in found.refusals:
                    kind = lacking if each.cause == "unknown" else refusals
                    kind.append(each._replace(rows=rows[each.rows]))
            table |= {self._key(key, models): values for key, values in own.items()}
        return table, refusals, lacking

    def _strictly(self, batch: Batch) -> tuple[list[Table], int, list[str]]:
        table, refusals, lacking = self.predicted(batch)
        raise_first(refusals, batch, str(self.unseen).lower())
        count = len(np.unique(np.concatenate([[], *(each.rows for each in lacking)])))
        return [table], count, [str(each.error(batch)) for each in lacking[:1]]

    def _stacked(
        self, models: GroupModels, batch: Batch, which: Integers
    ) -> tuple[Table, list[Refusal], Integers]:
        stacked, spec = models.stacked, models.spec
        assert stacked
        found = forecast(_blank(stacked.design), batch)
        if not (found.block and found.usable.size):
            return {}, found.refusals, np.zeros(0, int)
        rows, which = found.usable, which[found.usable.rows]
        columns = Columns.of(found.block, None, False).values
        centred = stacked.centred(which, columns)
        values = stacked.fitted(which, centred, Encoder(spec, rows).codes(stacked.design))
        values -= columns[0]  # in place of the target, it holds minus any offset
        ends = [values]
        if self.level:
            z, variance = (
                np.array(stacked.solutions.whitened(which, centred)),
                stacked.variance[which],
            )
            if models.meat is None:
                of_mean = variance * np.vecdot(z.T, z.T)
            else:
                of_mean = sum(a * np.vecdot(models.meat[which, k], z.T) for k, a in enumerate(z))
            weights = stacked.weight[which] / stacked.n[which]
            if spec.weights is not None and spec.weights in rows:
                given = weights_in(rows, spec.weights)
                weights = np.where(np.isnan(given), weights, given)
            t = critical_t(self.level, stacked.df)[which]
            for margin in (t * np.sqrt(of_mean), t * np.sqrt(of_mean + variance / weights)):
                ends += [values - margin, values + margin]
        if self.scale == "target":
            ends = [in_units(spec.target, end) for end in ends]
            if self.level and models.smearing is not None:
                ends.append(smeared(spec.target, ends[0], models.smearing[which]))
        spread = (to_host(found.spread(end)) for end in ends)
        table = dict(zip(self._own_keys(models), spread, strict=True))
        return table, found.refusals, rows.rows[np.isnan(values)]

    def _own_keys(self, models: GroupModels) -> list[str]:
        has_average = self.scale == "target" and bool(log_of_base(models.spec.target))
        return ["prediction", *[*BOUNDS, *["average"] * has_average] * bool(self.level)]

    def _key(self, key: str, models: GroupModels) -> str:
        return key if len(self.targets) == 1 else f"{key}({models.spec.target.label})"


def _blank(design: Design) -> Estimate:
    """A model that predicts zero, with which `forecast` encodes the rows and finds their faults."""
    zeros, coef = np.zeros(design.width), np.zeros(len(design.columns))
    none = np.zeros((0, design.width))
    solution = Solution(design.columns, zeros, coef, zeros, 0.0, 0.0, none, zeros[:0], None)
    return Estimate(design, Counts(), solution, 0.0, None)


def _strangers(models: GroupModels, batch: Batch, rows: Integers) -> list[Refusal]:
    """For rows that are in none of the groups."""
    if not len(rows):
        return []
    batch, kinds = batch.take(rows), models.spec.kinds
    labels = {name: as_labels(batch[name]) for name in models.by}
    unlabelled = np.any([is_missing(each) for each in labels.values()], axis=0)
    new = np.flatnonzero(~unlabelled)

    def why(place: int) -> str:
        own = (
            shown_level(k.levels[k.codes[new[place]]], kinds[name]) for name, k in labels.items()
        )
        return f"the group {quote(', '.join(own))} was not seen in training."

    found = [
        Refusal("missing", rows[unlabelled], lambda place: "the row's group is missing."),
        Refusal("unknown", rows[new], why),
    ]
    return [each for each in found if len(each.rows)]


def _untold(models: GroupModels, groups: Integers, place: int) -> str:
    group = int(groups[place])
    why = models.failures.get(group) or (models.stacked.reason(group) if models.stacked else "")
    return (
        f"the group {quote(models.label(group))} cannot predict it. {why or 'It has too few rows.'}"
    )
