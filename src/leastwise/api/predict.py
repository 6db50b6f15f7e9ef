"""Predictions and their intervals for new rows, at any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.api.extrapolation import Extent, warn_of_extrapolation
from leastwise.api.forecast import Forecast, forecast
from leastwise.api.options import scale_named
from leastwise.api.rows import in_pieces
from leastwise.api.training import refuse_overwriting
from leastwise.arrays import Array, Floats, namespace, to_host
from leastwise.design.scales import in_units, outcome
from leastwise.design.select import weights_in
from leastwise.errors import OptionError, warn
from leastwise.infer.linear import critical_t
from leastwise.model.record import Model
from leastwise.moments.engine import warm_up_if_earned
from leastwise.moments.products import transformed
from leastwise.read.batch import Batch
from leastwise.read.source import Source, settled
from leastwise.read.sources.open import open_like

BOUNDS = ("mean_low", "mean_high", "low", "high")


class Predictor:
    def __init__(self, model: Model, scale: str | None = None, level: float = 0.95) -> None:
        self.model, self.level = model, level
        self.scale = model.scale if scale is None else scale_named(scale)
        warm_up_if_earned()

    def values(self, rows: Any) -> Array:
        def work(batch: Batch) -> tuple[list[Array], Extent]:
            found = self._strictly(batch)
            return [found.spread(self._scaled(found.values))], Extent(found.ranges(self.model))

        parts = self._gathered(rows, work, weights=False)
        if len(parts) == 1:
            return parts[0]
        return namespace(parts[0]).concat(parts) if parts else np.zeros(0)

    def intervals(self, rows: Any) -> dict[str, Floats]:
        def on_piece(batch: Batch) -> tuple[list[dict[str, Floats]], Extent]:
            found = self._strictly(batch)
            return [self.columns(found)], Extent(found.ranges(self.model))

        parts = self._gathered(rows, in_pieces(on_piece, self.model.design.width), weights=True)
        self._warn_of_no_intervals()
        return {key: np.concatenate([np.zeros(0), *(p[key] for p in parts)]) for key in self.keys}

    def write(self, file: Any, output: Any, inputs: Sequence[Any]) -> int:
        """Returns the number of rows that have no prediction."""
        from leastwise.show.export import write_table

        source, refused = self._open(file), list[int]()
        refuse_overwriting(output, [*inputs, *source.paths])
        settled(
            source,
            lambda: write_table(self._beside_cells(self._dataset(source, True), refused), output),
        )
        return sum(refused)

    def _beside_cells(self, data: Dataset, refused: list[int]) -> Iterator[Any]:
        """Frames of the input's cells with the new columns. `refused` takes each frame's count."""
        import polars as pl

        names = _fresh_names([*self.keys, "reason"], data.source.names)

        def on_piece(batch: Batch) -> tuple[list[Any], Extent]:
            found = forecast(self.model, batch)
            reasons: list[str | None] = [None] * batch.size if found.refusals else []
            for refusal in found.refusals:
                for place, row in enumerate(refusal.rows.tolist()):
                    reasons[row] = refusal.why(place)
            frame = pl.DataFrame(self.columns(found), nan_to_null=True)
            reason = pl.Series(reasons, dtype=pl.String) if reasons else pl.lit(None, pl.String)
            return [frame.with_columns(reason=reason)], Extent(found.ranges(self.model))

        def work(batch: Batch) -> tuple[list[Any], Extent] | None:
            if not batch.size:
                return None
            if batch.cells is None:
                raise OptionError(
                    "Only a file can be copied with its predictions. Use intervals()."
                )
            frames, extent = in_pieces(on_piece, self.model.design.width)(batch)
            frame = pl.concat(frames)
            if faults := batch.faults:
                why = pl.Series([faults.get(row) for row in range(batch.size)], dtype=pl.String)
                frame = frame.select(pl.when(why.is_null()).then(pl.all())).with_columns(
                    reason=why.fill_null(frame["reason"])
                )
            return [batch.cells.hstack(frame.rename(names))], extent

        extent = Extent()
        refused.clear()
        for frames, more in filter(None, data.stream(work, cells=True)):
            extent += more
            for frame in frames:
                refused.append(frame[names["reason"]].count())
                yield frame
        self._warn(extent, data)
        self._warn_of_no_intervals()

    def _open(self, rows: Any) -> Source:
        reading = replace(self.model.reading, every_row=True, columns=self.model.spec.predictors)
        return open_like(rows, reading, None, self.model.spec.predictors)

    def _dataset(self, source: Source, weights: bool) -> Dataset:
        spec, reading = self.model.spec, self.model.reading
        names = list(spec.predictors)
        if weights and spec.weights is not None and spec.weights in source.names:
            names.append(spec.weights)
        return Dataset.new_rows(source, spec, reading, names, self.model.design)

    @property
    def keys(self) -> tuple[str, ...]:
        smeared = self.model.smearing is not None and self.scale == "target"
        return ("prediction", *BOUNDS, *["average"] * smeared)

    def columns(self, found: Forecast) -> dict[str, Floats]:
        model, values = self.model, to_host(found.values)
        of_mean = of_row = values * np.nan
        if model.covariance and found.block and not self._why_no_intervals():
            whitening, t = model.solution.whitening, critical_t(self.level, model.covariance.df)
            assert whitening
            z = to_host(transformed(found.block, model.solution.centre, whitening.rows))
            variances = model.covariance.variances(z.T)
            if model.absorbed:
                variances += model.variance / model.absorbed.factors[0].weights[found.groups[0]]
            of_mean = t * np.sqrt(variances)
            of_row = t * np.sqrt(variances + model.variance / self._weights(found.usable))
        ends = values, values - of_mean, values + of_mean, values - of_row, values + of_row
        columns = [self._scaled(end) for end in ends]
        if "average" in self.keys and model.smearing is not None:
            shift = outcome(model.spec.target)[1]
            columns.append((columns[0] + shift) * model.smearing - shift)
        return {key: found.spread(column) for key, column in zip(self.keys, columns, strict=True)}

    def _gathered(self, rows: Any, work: Any, weights: bool) -> list[Any]:
        source = self._open(rows)

        def job() -> list[Any]:
            data = self._dataset(source, weights)
            parts, extent = data.scan(work) or ([], Extent())
            self._warn(extent, data)
            return parts

        return settled(source, job)

    def _strictly(self, batch: Batch) -> Forecast:
        found = forecast(self.model, batch)
        if errors := [refusal for refusal in found.refusals if refusal.cause != "missing"]:
            raise min(errors, key=lambda refusal: refusal.rows[0]).error(batch)
        return found

    def _scaled(self, values: Array) -> Array:
        return in_units(self.model.spec.target, values) if self.scale == "target" else values

    def _weights(self, batch: Batch) -> Floats | float:
        """A new row's precision weight; without one, the mean in training."""
        model, column = self.model, self.model.spec.weights
        mean = model.weight / model.census.n
        if column is None or column not in batch:
            return mean
        return np.nan_to_num(weights_in(batch, column), nan=mean)

    def _warn(self, extent: Extent, data: Dataset) -> None:
        for note in data.source.notes:
            warn(note)
        warn_of_extrapolation(self.model, list(self.model.spec.quantities), extent.ranges)

    def _why_no_intervals(self) -> str | None:
        model = self.model
        if model.covariance is None:
            return "the fit has no standard errors. Its notes say why"
        if model.absorbed and (
            len(model.absorbed.factors) > 1 or model.covariance.meat is not None
        ):
            return "with absorbed effects they need one factor and classical errors"
        return None

    def _warn_of_no_intervals(self) -> None:
        critical_t(self.level, 1)
        if why := self._why_no_intervals():
            warn(f"There are no intervals: {why}.")


def _fresh_names(names: list[str], taken: tuple[str, ...]) -> dict[str, str]:
    """Names for the new columns, all with one suffix if any would repeat an input column's."""
    folded, count, suffix = {name.casefold() for name in taken}, 1, ""
    while any(name + suffix in folded for name in names):
        count += 1
        suffix = f"_{count}"
    return {name: name + suffix for name in names}
