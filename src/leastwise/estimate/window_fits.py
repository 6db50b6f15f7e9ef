"""Fit the windows of a round, a few thousand at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, to_host
from leastwise.design.counts import counts_of
from leastwise.design.encode import Encoder
from leastwise.design.evaluate import twofold
from leastwise.design.group_reduction import GroupReduction, GroupSums
from leastwise.design.layout import Design
from leastwise.design.reduction import Reduction
from leastwise.design.rounding import rounding_of
from leastwise.design.select import select
from leastwise.formula.syntax import Node
from leastwise.model.stacked import Stacked, places
from leastwise.moments.block import even_slices
from leastwise.moments.engine import problem_of_size
from leastwise.moments.lanes import triangle
from leastwise.moments.moments import Moments
from leastwise.moments.precision import Precision
from leastwise.moments.stack import Stack
from leastwise.moments.stacking import Columns, by_window
from leastwise.passes.windows import Round
from leastwise.read.threads import ordered_map
from leastwise.solve.closed import solve
from leastwise.solve.stacked import Which

FACTS = ("n", "r2", "sigma", "prediction", "actual")
_CACHED_SUMS, _MOST_SUMS = 1 << 18, 1 << 22
_RESUMMED_ROWS = 2048


@dataclass(frozen=True, eq=False)
class WindowFits:
    ends: Integers
    """The row of the round at which each window ends."""
    table: Floats
    """A row for each coefficient, each standard error, and each of `FACTS`."""
    reasons: Integers
    """Why a window has nulls: its place among the sentences, or -1."""
    sentences: list[str]


def fit_windows(
    design: Design,
    round_: Round,
    before: GroupReduction | None,
    min_rows: int,
    source_rows: int,
) -> WindowFits:
    """`before` has the sums of the rows that expanding windows take from earlier rounds."""
    sizes, past = round_.stops - round_.starts, None
    if before and before.sums:
        groups = round_.groups
        own = before.groups.places_in(groups)
        rows, n = np.zeros((2, len(groups)))
        rows[own], n[own] = before.tally("rows"), before.tally("n")
        sizes, past = (
            sizes + rows.take(round_.codes),
            _Past(before.sums.spread(design, own, len(groups)), n),
        )
    is_long = sizes >= min_rows
    ends = np.flatnonzero(is_given := round_.is_new & is_long)
    is_wanted, earlier = is_given.copy(), round_.earlier.take(ends)
    is_wanted[earlier[(earlier >= 0) & is_long.take(earlier)]] = True
    wanted = np.flatnonzero(is_wanted)
    found = WindowFits(
        ends,
        np.empty((2 * len(design.names) + len(FACTS), len(ends))),
        np.empty(len(ends), int),
        [],
    )
    found.table[-2] = np.nan
    if not len(ends):
        return found
    # Each chunk sums its first window afresh, so long windows call for long chunks.
    entries, longest = triangle(design.width), int((round_.stops - round_.starts).max())
    most = min(max(_CACHED_SUMS // entries, 256, longest // 4), _MOST_SUMS // entries)
    chunks = [wanted[own] for own in even_slices(len(wanted), most)]
    work = partial(_fit_chunk, design, round_, past, found, np.maximum.accumulate(earlier))
    with problem_of_size(source_rows):
        for given, codes, sentences in ordered_map(work, chunks):
            found.reasons[given] = np.where(codes < 0, -1, codes + len(found.sentences))
            found.sentences.extend(sentences)
    return found


@dataclass(frozen=True, eq=False)
class _Past:
    sums: GroupSums
    n: Floats


class _Chunk:
    """Some windows, and the rows that they cover."""

    def __init__(
        self, design: Design, round_: Round, past: _Past | None, windows: Integers, last_row: int
    ) -> None:
        self.design, self._past, self._groups = design, past, round_.codes.take(windows)
        self.first = int(round_.starts[windows[0]])
        self._starts, self._stops = (
            each.take(windows) - self.first for each in (round_.starts, round_.stops)
        )
        stop = max(round_.stops[windows[-1]], last_row + 1)
        self._sample = select(design.spec, round_.rows.take(slice(self.first, stop)), True)
        encoder = Encoder(design.spec, self._sample.batch, twofold)
        self.codes = encoder.codes(design)
        self._block = encoder.block(design, self.codes)
        self.columns = Columns.of(self._block, self._sample.weights, design.spec.intercept)

    def values_of(self, node: Node) -> Floats:
        return to_host(Encoder(self.design.spec, self._sample.batch).evaluate.plain(node))

    def fits(self) -> Stacked:
        design, past, frequency = self.design, self._past, self._sample.frequency
        n = (
            (self._stops - self._starts).astype(float)
            if frequency is None
            else self._counted(frequency)
        )
        present = {
            factor: self._counted(codes == np.arange(len(design.levels[factor]))[:, None]) > 0
            for factor, codes in self.codes.items()
        }
        if past:
            n += past.n.take(self._groups)
            present = {i: own | past.sums.present[i][:, self._groups] for i, own in present.items()}
        roundings = rounding_of(self._sample.batch, design.spec, None)
        rounding = EPSILON if roundings is None else float(roundings.max(initial=EPSILON))
        fits = Stacked.of(design, self._sums(slice(None), False), present, n, rounding)
        if len(unsure := fits.unsure):
            fits.again(unsure, precise := self._sums(unsure, True), rounding)
            for window in fits.unsure.tolist():
                self._solve_alone(fits, window, precise, int(np.searchsorted(unsure, window)))
        return fits

    def predictions(self, fits: Stacked, which: Which, rows: Which) -> Floats:
        centred = fits.centred(which, [values[rows] for values in self.columns.values])
        values = fits.fitted(which, centred, {i: codes[rows] for i, codes in self.codes.items()})
        offset = self.design.spec.offset
        return values if offset is None else values + self.values_of(offset)[rows]

    def _counted(self, counts: Floats) -> Floats:
        """Whole numbers add exactly, so these may be subtracted."""
        totals = np.zeros((*counts.shape[:-1], counts.shape[-1] + 1))
        np.cumsum(counts, axis=-1, out=totals[..., 1:])
        return totals[..., self._stops] - totals[..., self._starts]

    def _sums(self, chosen: Which, is_twofold: bool) -> Stack:
        stack = by_window(self.columns, self._starts[chosen], self._stops[chosen], is_twofold)
        return self._past.sums.stack.take(self._groups[chosen]) + stack if self._past else stack

    def _solve_alone(self, fits: Stacked, window: int, precise: Stack, place: int) -> None:
        """By the ordinary solver. A long window lends only its last rows, to show their digits."""
        design, start, stop = self.design, self._starts[window], self._stops[window]
        rows = slice(max(start, stop - _RESUMMED_ROWS), stop)
        sample = select(design.spec, self._sample.batch.take(rows), True)
        moments = Moments.of(
            self._block.rows(rows), sample.weights, Precision(34, reads_coarseness=True)
        )
        counts = counts_of(design.spec, sample, moments)
        if counts.n < fits.n[window] and moments.coarseness is not None:
            coarseness = moments.coarseness * (precise.weight[place] / moments.weight)
            moments = replace(precise.moments(place, moments.ranges), coarseness=coarseness)
        problem = Reduction(counts, design, moments).problem()
        problem = replace(problem, columns=design.columns[fits.used[:, window]], n=fits.n[window])
        fits.solutions.put_one(window, solve(moments, problem).solution, places(design))


@np.errstate(all="ignore")
def _fit_chunk(
    design: Design,
    round_: Round,
    past: _Past | None,
    found: WindowFits,
    rising_earlier: Integers,
    windows: Integers,
) -> tuple[slice, Integers, Sequence[str]]:
    """Write these windows' columns of the table, and the predictions that they make."""
    span = [windows[0], windows[-1] + 1]
    given, ahead = (slice(*np.searchsorted(each, span)) for each in (found.ends, rising_earlier))
    ends, predicted = found.ends[given], found.ends[ahead]
    chunk = _Chunk(design, round_, past, windows, predicted.max(initial=0))
    fits, terms = chunk.fits(), len(design.names)
    own = slice(None) if len(ends) == len(windows) else _as_run(np.searchsorted(windows, ends))
    table = found.table[:, given]
    table[:terms], table[terms : 2 * terms] = fits.coef[:, own], fits.se[:, own]
    table[-5], table[-4], table[-3] = fits.n[own], fits.r2[own], np.sqrt(fits.variance[own])
    table[-1] = chunk.values_of(design.spec.target.node)[_as_run(ends - chunk.first)]

    window_at = np.full(span[1] - span[0] + 1, -1)
    window_at[windows - span[0]] = np.arange(len(windows))
    which = window_at.take(np.maximum(round_.earlier.take(predicted) - span[0], -1))
    values = chunk.predictions(fits, _as_run(which), _as_run(predicted - chunk.first))
    found.table[-2, ahead] = np.where(which < 0, np.nan, values)
    codes, sentences = fits.reasons()
    return given, codes[own], sentences


def _as_run(places: Integers) -> Which:
    """Consecutive places as a slice, which spares copying what they pick."""
    is_run = len(places) and places[0] >= 0 and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places
