"""Feather, which is Arrow's own file format."""

import polars as pl

from leastwise.read.files.parquet import ParquetTable


class FeatherTable(ParquetTable):
    format_name = "Feather"

    def scan(self) -> pl.LazyFrame:
        return pl.scan_ipc(self.file.path, glob=False, hive_partitioning=False)
