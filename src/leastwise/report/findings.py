"""The terms that matter most, in plain sentences. They claim association, never cause."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from leastwise.analyse.changes import table_of
from leastwise.analyse.swings import Move, Swing, Swings
from leastwise.analyse.usual import FEW_ROWS, Usual
from leastwise.design.target import outcome, units
from leastwise.errors import counted, listing
from leastwise.model.record import Model
from leastwise.show.numbers import number
from leastwise.show.summary import Columns

_MOST_FINDINGS, _MOST_TRIED = 8, 40


class Finding(NamedTuple):
    """It reads: where this holds, the claim does."""

    names: frozenset[str]
    """Of the predictors that move."""
    where: str
    claim: str
    doubt: str = ""
    is_clear: bool = False
    is_thin: bool = False
    """Whether it rests on very few rows."""


def findings(model: Model, importance: Columns, level: float) -> list[Finding]:
    """In the order of importance, except that those which prove little come last."""
    spec, swings = model.spec, Swings(Usual(model))
    terms = {spec.label(term): term for term in spec.terms}
    found: dict[frozenset[str], Finding] = {}
    for label, df in zip(importance["term"][:_MOST_TRIED], importance["df"], strict=False):
        swing = swings.of(terms[label])
        moves = [_counted(swings.usual, move) for move in swing.moves]
        # The terms x and x² are one finding, since x cannot move in only one of them.
        moved = frozenset(move.name for move in moves)
        if moved not in found and all(move.start != move.end for move in moves):
            found[moved] = _finding(model, swing, moves, df, level)
        if sum(each.is_clear for each in found.values()) == _MOST_FINDINGS:
            break
    ranked = sorted(found.values(), key=lambda each: (each.is_thin, not each.is_clear))
    return ranked[:_MOST_FINDINGS]


def _counted(usual: Usual, move: Move) -> Move:
    rows = usual.end_rows(move.name) if math.isnan(move.start_rows) else None
    return move._replace(start_rows=rows[0], end_rows=rows[1]) if rows else move


def _finding(model: Model, swing: Swing, moves: Sequence[Move], df: int, level: float) -> Finding:
    row, target = swing.row(model.design.width), model.spec.target
    if len(moves) > 1 and swing.change < 0:  # an interaction is easier to follow as a rise
        (name, start, end, *rows), row = moves[-1], -row
        moves = [*moves[:-1], Move(name, end, start, *rows[::-1])]
    names, where = frozenset(move.name for move in moves), listing(map(_step, moves))
    # The ends are the extremes among df + 1 heights, so the interval allows for every pair.
    pairs = max(math.comb(df + 1, 2), 1)
    table = table_of(model, row, 1 - (1 - level) / pairs)
    keys, sign, what = ("estimate", "low", "high"), "", target.label
    if "percent" in table:
        keys, sign = ("percent", "percent_low", "percent_high"), "%"
        shift = outcome(target)[1]
        what = f"{shift:g} + {units(target)}" if shift else units(target)
    size, low, high = (float(table[key][0]) for key in keys)
    if math.isnan(size):
        return Finding(names, where, "the data cannot say what goes with that alone")
    counts = [rows for move in moves for rows in (move.start_rows, move.end_rows)]
    fewest = min((rows for rows in counts if rows <= FEW_ROWS), default=None)
    ends = [number(end, 3) + sign for end in ((-high, -low) if high < 0 else (low, high))]
    doubt = f"{100 * level:g}% interval: {' to '.join(ends)}" + " lower" * (high < 0)
    doubt = "" if math.isnan(low) else doubt + ", widened for picking the extremes" * (pairs > 1)
    beyond = " over and above their separate differences" * (len(moves) > 1)
    is_clear = bool(size) and not low < 0 < high
    claim = f"{'there is no clear' if doubt else 'the model has no'} difference in {what}{beyond}"
    if is_clear:
        claim = f"{what} is {number(abs(size), 3)}{sign} {'higher' if size > 0 else 'lower'}"
        claim += f",{beyond}" * bool(beyond)
    if fewest is not None:
        return Finding(
            names, where, claim, f"This rests on only {counted(fewest, 'row')}.", is_thin=True
        )
    return Finding(names, where, claim, doubt, is_clear)


def _step(move: Move) -> str:
    def end(label: str, rows: float) -> str:
        return label if math.isnan(rows) else f"{label} ({counted(rows, 'row')})"

    start, stop = end(move.start, move.start_rows), end(move.end, move.end_rows)
    return f"{move.name} is {stop} rather than {start}"
