"""Read files through the same calls that a fit makes."""

import datetime as dt
import io
from dataclasses import dataclass

import polars as pl

from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.labels import Labels
from leastwise.read.scan import scan
from leastwise.read.source import Request, Source, restarting

MARCH_1 = (dt.date(2024, 3, 1) - dt.date(1970, 1, 1)).days
SHOPS = {"área": [1.5, -20.0, 3.25], "zone": ["São Paulo", "Köln", "west"], "y": [7, 8, 9]}
CLEAN = "área,zone,y\n1.5,São Paulo,7\n-20,Köln,8\n3.25,west,9\n"
LATE = 3000


@dataclass
class Result:
    columns: dict
    kinds: dict
    notes: str
    lines: list


def listed(column):
    if isinstance(column, Labels):
        return [None if code < 0 else column.levels[code] for code in column.codes]
    return [None if value != value else value for value in column.tolist()]


def read(source, names=None, labels=frozenset(), expected=None, **reading):
    if not isinstance(source, Source):
        source = open_files(source, Reading(**reading))

    def work(batch):
        columns = {name: listed(column) for name, column in batch.columns.items()}
        positions = (batch.origin.start + batch.rows).tolist()
        return columns, batch.origin.numbers(batch.rows).tolist(), positions

    def job():
        kinds = source.kinds(names or source.names, labels, expected)
        return kinds, scan(source, Request(kinds, positions=True), work)

    kinds, (columns, lines, positions) = restarting(source, job)
    assert positions == list(range(source.count()))
    assert len(set(source.notes)) == len(source.notes)
    return Result(columns, kinds, " ".join(source.notes), lines)


def parquet_bytes(**columns):
    stream = io.BytesIO()
    pl.DataFrame(columns).write_parquet(stream, row_group_size=700)
    return stream.getvalue()
