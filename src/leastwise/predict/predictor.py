"""Predictions and their intervals for new rows, at any size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array, Floats, beside, namespace, to_host
from leastwise.design.select import weights_in
from leastwise.design.target import in_units, smeared
from leastwise.errors import warn
from leastwise.infer.linear import critical_t, margins
from leastwise.model.record import Model
from leastwise.moments.products import transformed
from leastwise.options.declare import one_of
from leastwise.passes.base import Pass, View
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import computed_columns
from leastwise.passes.new_rows import new_dataset
from leastwise.predict.extrapolation import Extent, warn_of_averages, warn_of_extrapolation
from leastwise.predict.forecast import Forecast, forecast, raise_first
from leastwise.read.batch import Batch
from leastwise.read.source import Source

BOUNDS = ("mean_low", "mean_high", "low", "high")
_unseen_named = one_of(("error", "null", "average"))


@dataclass(slots=True)
class Predictor:
    model: Model
    scale: str
    level: float = 0.95
    checks_range: bool = True
    unseen: str | None = None
    """What a new level gets. By default the average if the model fills gaps, or else an error."""

    def __post_init__(self) -> None:
        if self.unseen is not None:
            self.unseen = _unseen_named("unseen", self.unseen)

    def forecast(self, batch: Batch) -> Forecast:
        return forecast(
            self.model, batch, None if self.unseen is None else self.unseen == "average"
        )

    def values(self, source: Source) -> Array:
        def work(batch: Batch) -> tuple[list[Array], Extent]:
            found = self._strictly(batch)
            return [found.spread(self._scaled(found.values))], self.extent(found)

        view = View(any_device=True, computed=computed_columns(self.model))
        parts = self._gathered(self.dataset(source, weights=False), work, view)
        parts = parts or [np.zeros(0)]
        values = parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts)
        return values if source.device is None else beside(values, source.device)

    def intervals(self, source: Source) -> dict[str, Floats]:
        def work(batch: Batch) -> tuple[list[dict[str, Floats]], Extent]:
            found = self._strictly(batch)
            return [self.columns(found)], self.extent(found)

        parts = self._gathered(self.dataset(source), work, View(width=self.model.design.width))
        self.warn_of_no_intervals()
        return {key: np.concatenate([np.zeros(0), *(p[key] for p in parts)]) for key in self.keys}

    def dataset(self, source: Source, weights: bool = True) -> Dataset:
        spec = self.model.spec
        names = spec.predictors
        if weights and spec.weights is not None and spec.weights in source.names:
            names = (*names, spec.weights)
        return new_dataset(source, self.model.design, self.model.reading, names)

    def extent(self, found: Forecast) -> Extent:
        ranges = found.ranges(self.model) if self.checks_range else None
        if not found.averaged:
            return Extent(ranges)
        counts = {label: int(rows.sum()) for label, rows in found.averaged.items()}
        return Extent(ranges, len(found.averaged_rows), counts)

    @property
    def keys(self) -> tuple[str, ...]:
        has_average = self.model.smearing is not None and self.scale == "target"
        return ("prediction", *BOUNDS, *["average"] * has_average)

    def columns(self, found: Forecast) -> dict[str, Floats]:
        model, values = self.model, to_host(found.values)
        of_mean = of_row = values * np.nan
        if model.covariance and found.block and not self.why_no_intervals():
            z = to_host(transformed(found.block, model.solution.centre, model.whitening.rows)).T
            of_effect: Floats | float = 0.0
            if model.absorbed:
                of_effect = 1 / model.absorbed.factors[0].weights[found.groups[0]]
            own = 1 / self._weights(found.usable)
            of_mean, of_row = margins(
                z, model.covariance, model.variance, of_effect, own, self.level
            )
            # The margins of an averaged level would ignore how much the levels differ.
            of_mean[found.averaged_rows] = of_row[found.averaged_rows] = np.nan
        ends = values, values - of_mean, values + of_mean, values - of_row, values + of_row
        columns = [self._scaled(end) for end in ends]
        if "average" in self.keys and model.smearing is not None:
            columns.append(smeared(model.spec.target, columns[0], model.smearing))
        return {key: found.spread(column) for key, column in zip(self.keys, columns, strict=True)}

    def _gathered(self, data: Dataset, work: Any, view: View) -> list[Any]:
        parts, extent = data.run(Pass(work, view, ordered=True)) or ([], Extent())
        self.warn(extent, data)
        return parts

    def _strictly(self, batch: Batch) -> Forecast:
        found = self.forecast(batch)
        raise_first(found.refusals, batch, self.unseen)
        return found

    def _scaled(self, values: Array) -> Array:
        return in_units(self.model.spec.target, values) if self.scale == "target" else values

    def _weights(self, batch: Batch) -> Array:
        """A new row's precision weight; without one, the mean in training."""
        model, column = self.model, self.model.spec.weights
        mean = model.weight / model.counts.n
        if column is None or column not in batch:
            return mean
        return np.nan_to_num(weights_in(batch, column), nan=mean)

    def warn(self, extent: Extent, data: Dataset) -> None:
        for note in data.source.notes:
            warn(note)
        warn_of_averages(extent)
        warn_of_extrapolation(self.model, list(self.model.spec.quantities), extent.ranges)

    def why_no_intervals(self) -> str | None:
        model = self.model
        if model.covariance is None:
            return "the fit has no standard errors. Its notes say why"
        if model.absorbed and (
            len(model.absorbed.factors) > 1 or model.covariance.meat is not None
        ):
            return "with absorbed effects they need one factor and classical errors"
        return None

    def warn_of_no_intervals(self) -> None:
        critical_t(self.level, 1)
        if why := self.why_no_intervals():
            warn(f"There are no intervals: {why}.")
