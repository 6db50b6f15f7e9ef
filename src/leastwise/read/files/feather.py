"""Feather, which is Arrow's own file format."""

from functools import cached_property

import polars as pl

from leastwise.read.files.parquet import ParquetTable


class FeatherTable(ParquetTable):
    signature = b"ARROW1"
    suffixes = (".feather", ".arrow", ".ipc")
    format_name = "Feather"

    def scan(self) -> pl.LazyFrame:
        return pl.scan_ipc(self.file.path, glob=False, hive_partitioning=False)

    @cached_property
    def _group_ends(self) -> list[int]:
        return [self.height]
