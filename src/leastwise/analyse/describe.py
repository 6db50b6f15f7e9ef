"""A first look at a table, in one pass."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from leastwise.arrays import Array, as_float, beside, marked, namespace
from leastwise.design.evaluate import Evaluator
from leastwise.errors import DataError, counted, quote, warn
from leastwise.formula.syntax import name as column_named
from leastwise.infer.quality import ratio
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels, level_name
from leastwise.read.scan import scan
from leastwise.read.source import Kind, Request, Source, restarting

_MOST_LEVELS = 10_000
_SHOWN_LEVELS = 6


@dataclass(frozen=True)
class _Levels:
    counts: Counter[str] | None
    """None once there are too many to keep."""

    def __add__(self, other: "_Levels") -> "_Levels":
        if self.counts is None or other.counts is None:
            return _Levels(None)
        both = self.counts + other.counts
        return _Levels(both if len(both) <= _MOST_LEVELS else None)


def description(source: Source, y: str | None) -> dict[str, list[Any]]:
    target = None if y is None else source.match(y)
    if target is not None and source.kinds([target])[target].type == "text":
        raise DataError(f"{quote(target)} is text, so nothing has a correlation with it.")
    rows = _described(source, source.names, target)
    height = max((row.get("rows", 0) for row in rows), default=0) or source.count()
    for note in source.notes:
        warn(note)
    keys = ["column", "kind", "rows", "missing", "min", "mean", "max", "sd", "levels"]
    keys += ["correlation"] * (y is not None) + ["detail"]
    return {key: [(row | {"rows": height}).get(key) for row in rows] for key in keys}


def _described(source: Source, names: tuple[str, ...], target: str | None) -> list[dict[str, Any]]:
    """If a pass fails, halve the columns to find which are at fault."""
    try:
        return restarting(source, lambda: _look(source, names, target))
    except DataError as error:
        if not any(quote(name) in str(error) for name in names) or (
            target is not None and quote(target) in str(error)
        ):
            raise
        if len(names) == 1:
            return [{"column": names[0], "kind": "unreadable", "detail": str(error)}]
    half = len(names) // 2
    return [
        row for part in (names[:half], names[half:]) for row in _described(source, part, target)
    ]


def _look(source: Source, names: tuple[str, ...], target: str | None) -> list[dict[str, Any]]:
    kinds = source.kinds(list(dict.fromkeys([*names, *([] if target is None else [target])])))

    def work(batch: Batch) -> dict[str, Any]:
        y = None if target is None else Evaluator(batch, {})(column_named(target))
        return {name: _summarise(batch, name, y) for name in names}

    rows, found = scan(source, Request(kinds), lambda batch: (batch.size, work(batch))) or (
        0,
        dict[str, Any](),
    )
    return [
        _row(name, kinds[name], found.get(name, {"missing": 0})) | {"rows": rows} for name in names
    ]


def _summarise(batch: Batch, name: str, y: Array | None) -> dict[str, Any]:
    column, found = batch[name], dict[str, Any]()
    if isinstance(column, Labels):
        counts = np.bincount(column.codes + np.int64(1), minlength=len(column.levels) + 1)
        seen = counts[1:].nonzero()[0]
        tally = {level_name(column.levels[i]): int(counts[i + 1]) for i in seen[: _MOST_LEVELS + 1]}
        found = {"missing": int(counts[0]), "levels": _Levels(Counter(tally)) + _Levels(Counter())}
        if column.levels.dtype != bool:
            return found
        column = np.where(column.codes < 0, np.nan, column.codes)
    values = as_float(column)
    own = _moments([values])
    lost = len(values) - (int(own.weight) if own else 0)
    missing = lost and int(namespace(values).isnan(values).sum())
    found |= {"own": own, "missing": missing, "infinite": lost - missing}
    return found | ({} if y is None else {"pair": _moments([beside(values, y), y])})


def _moments(columns: list[Array]) -> Moments | None:
    """Of the rows in which every value is finite."""
    size = len(columns[0])
    if size and np.isfinite((found := Moments.of(Block(columns, size))).noise.sum()):
        return found
    rows = marked(reduce(and_, map(namespace(columns[0]).isfinite, columns)))
    return Moments.of(Block([c[rows] for c in columns], len(rows))) if len(rows) else None


def _row(name: str, kind: Kind, found: dict[str, Any]) -> dict[str, Any]:
    row = {"column": name, "kind": kind.type, "missing": found["missing"]}
    if own := found.get("own"):
        spread = own.spreads[1] * math.sqrt(ratio(own.weight, own.weight - 1))
        row |= {
            "min": own.ranges[0, 1],
            "mean": own.means[1],
            "max": own.ranges[1, 1],
            "sd": spread,
        }
    if pair := found.get("pair"):
        gram = pair.about(np.append(0, pair.means[1:])).gram
        row["correlation"] = ratio(gram[1, 2], math.sqrt(max(gram[1, 1], 0) * max(gram[2, 2], 0)))
    if found.get("infinite"):
        row["detail"] = f"{counted(found['infinite'], 'infinite value')}, left out of these figures"
    if levels := found.get("levels"):
        if levels.counts is None:
            return row | {"detail": f"over {_MOST_LEVELS:,} levels"}
        common = sorted(levels.counts.items(), key=lambda item: (-item[1], item[0]))
        shown = [f"{quote(word, 30)} ({count:,})" for word, count in common[:_SHOWN_LEVELS]]
        shown += ["..."] * (len(common) > _SHOWN_LEVELS)
        row |= {
            "levels": len(common),
            "detail": f"{counted(len(common), 'level')}: {', '.join(shown)}",
        }
    return row
