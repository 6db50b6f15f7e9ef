"""A level that training never saw, taken as the average of those that it did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats, Integers, to_host
from leastwise.design.cells import CellSums
from leastwise.design.counts import Counts
from leastwise.design.encode import Encoder
from leastwise.errors import OptionError, quote
from leastwise.model.record import Estimate
from leastwise.moments.block import Block, even_slices
from leastwise.moments.products import densified
from leastwise.read.batch import Batch
from leastwise.read.labels import places
from leastwise.solve.absorb import Absorbed, Effects

_CELLS = 1 << 20


def level_rows(model: Estimate, factor: int) -> Floats:
    """How many training rows have each level."""
    design, counted = model.design, model.counts.by_level.get(factor)
    if counted is not None and counted.sums.sum() == model.counts.n:
        return np.append(counted.sums, 0)[places(design.levels[factor], counted.levels[0])]
    piece = model.spec.counting_pieces.get(factor)
    if piece is None or model.moments is None:
        raise OptionError(
            "This model was saved without the sizes of the levels of "
            f"{quote(model.spec.variables[factor].label)}, which an average needs. Fit it again."
        )
    return model.moments.gram[0, design.starts[piece] : design.starts[piece + 1]]


def with_level_rows(model: Estimate) -> Counts:
    """Its counts, with all that an average needs once the moments are gone."""
    by_level = {
        factor: CellSums((levels,), np.arange(len(levels)), level_rows(model, factor).copy())
        for factor, levels in model.design.levels.items()
    }
    return replace(model.counts, by_level=by_level)


def averaged_blocks(
    model: Estimate,
    batch: Batch,
    codes: Mapping[int, Integers],
    groups: Sequence[Integers],
    rows: Integers,
) -> Iterator[tuple[Integers, Block]]:
    """These rows, a few at a time. One whose code is -1 has each level's share of training."""
    design, absorbed = model.design, model.absorbed
    if absorbed:
        absorbed, groups = with_average_levels(absorbed, groups)
    for own in (rows[run] for run in even_slices(len(rows), max(_CELLS // design.width, 1))):
        first = {factor: np.maximum(each[own], 0) for factor, each in codes.items()}
        block = Encoder(design.spec, batch.take(own)).block(design, first, target=False)
        dense = np.array(to_host(densified(block, np.zeros(design.width))))
        for piece, start, stop in zip(
            design.spec.pieces, design.starts, design.starts[1:], strict=False
        ):
            cells = dense[start:stop].reshape(*design.shape(piece.factors), -1)
            for axis, factor in enumerate(piece.factors):
                if (new := codes[factor][own] < 0).any():
                    sizes, by_level = level_rows(model, factor), np.moveaxis(cells, axis, 0)
                    shares = sizes / sizes.sum()
                    by_level[..., new] = np.multiply.outer(shares, by_level[0][..., new])
        block = Block([dense[1:].T], len(own))
        yield own, absorbed.within(block, [each[own] for each in groups]) if absorbed else block


def with_average_levels(
    absorbed: Absorbed, groups: Sequence[Integers]
) -> tuple[Absorbed, list[Integers]]:
    """With one more level at the end of each factor; and the codes, with that level for -1."""

    def extended(effects: Effects, place: int) -> Effects:
        def with_mean(table: Floats) -> Floats:
            return np.vstack([table, np.average(table, 0, effects.weights)])

        is_split = len(absorbed.factors) > 1 and effects.component.any()
        return replace(
            effects,
            table=with_mean(effects.table),
            component=np.append(effects.component, -1 - place if is_split else 0),
            drift=None if effects.drift is None else with_mean(effects.drift),
        )

    factors = tuple(extended(each, place) for place, each in enumerate(absorbed.factors))
    codes = [
        np.where(g < 0, np.intp(len(f.levels)), g) for f, g in zip(factors, groups, strict=True)
    ]
    return replace(absorbed, factors=factors), codes
