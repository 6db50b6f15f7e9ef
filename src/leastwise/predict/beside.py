"""A file's rows with their predictions beside them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from leastwise.arrays import Floats
from leastwise.errors import OptionError
from leastwise.passes.base import Pass, View
from leastwise.passes.dataset import Dataset
from leastwise.predict.extrapolation import Extent
from leastwise.predict.forecast import Refusal
from leastwise.predict.predictor import Predictor
from leastwise.read.batch import Batch
from leastwise.read.source import Source

if TYPE_CHECKING:
    from leastwise.predict.groups import GroupPredictor

_Predicted = tuple[dict[str, Floats], list[Refusal], Extent]
_Piece = tuple[list[pl.DataFrame], Extent]


def copy_with_predictions(
    predictor: Predictor, source: Source, write: Callable[[Iterator[pl.DataFrame]], None]
) -> int:
    """Returns the number of rows that have no prediction."""
    data = predictor.dataset(source)

    def predict(batch: Batch) -> _Predicted:
        found = predictor.forecast(batch)
        return predictor.columns(found), found.refusals, predictor.extent(found)

    def warn(extent: Extent) -> None:
        predictor.warn(extent, data)
        predictor.warn_of_no_intervals()

    pieces = View(width=predictor.model.design.width)
    return _copy(data, predictor.keys, pieces, predict, warn, write)


def copy_with_group_predictions(
    predictor: "GroupPredictor", source: Source, write: Callable[[Iterator[pl.DataFrame]], None]
) -> int:
    def predict(batch: Batch) -> _Predicted:
        table, refusals, lacking = predictor.predicted(batch)
        return table, [*refusals, *lacking], Extent()

    data = predictor.dataset(source)
    return _copy(
        data, predictor.keys, predictor.view, predict, lambda _: predictor.warn(data), write
    )


def _copy(
    data: Dataset,
    keys: Sequence[str],
    pieces: View,
    predict: Callable[[Batch], _Predicted],
    warn: Callable[[Extent], None],
    write: Callable[[Iterator[pl.DataFrame]], None],
) -> int:
    names = _fresh_names([*keys, "reason"], data.source.names)

    def predicted(batch: Batch) -> _Piece:
        columns, refusals, extent = predict(batch)
        reasons: list[str | None] = [None] * batch.size if refusals else []
        for refusal in refusals:
            for place, row in enumerate(refusal.rows.tolist()):
                reasons[row] = refusal.why(place)
        frame = pl.DataFrame(columns, nan_to_null=True)
        reason = pl.Series(reasons, dtype=pl.String) if reasons else pl.lit(None, pl.String)
        return [frame.with_columns(reason=reason)], extent

    def work(batch: Batch) -> _Piece | None:
        if not batch.size:
            return None
        if batch.cells is None:
            raise OptionError("Only a file can be copied with its predictions. Use intervals().")
        (frames, extent), _ = pieces.visit_in_pieces(batch, None, predicted)
        frame = pl.concat(frames)
        if faults := batch.faults:
            why = pl.Series([faults.get(row) for row in range(batch.size)], dtype=pl.String)
            frame = frame.select(pl.when(why.is_null()).then(pl.all())).with_columns(
                reason=why.fill_null(frame["reason"])
            )
        return [batch.cells.hstack(frame.rename(names))], extent

    def consume(results: Iterator[_Piece]) -> int:
        refused, extent = 0, Extent()

        def frames() -> Iterator[pl.DataFrame]:
            nonlocal refused, extent
            for own, more in results:
                refused += sum(frame[names["reason"]].count() for frame in own)
                extent += more
                yield from own
            warn(extent)

        write(frames())
        return refused

    return data.stream(Pass(work, cells=True), consume)


def _fresh_names(names: list[str], taken: tuple[str, ...]) -> dict[str, str]:
    """Names for the new columns, all with one suffix if any would repeat an input column's."""
    folded, count, suffix = {name.casefold() for name in taken}, 1, ""
    while any(name.casefold() + suffix in folded for name in names):
        count += 1
        suffix = f"_{count}"
    return {name: name + suffix for name in names}
