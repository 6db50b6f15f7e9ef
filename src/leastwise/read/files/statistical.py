"""The files of Stata, SPSS and SAS, with their value labels."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import polars as pl

from leastwise.errors import DataError, listing, option, printable, quote
from leastwise.options.reading import Reading
from leastwise.read.files.parquet import ParquetTable
from leastwise.read.files.table import File

_READERS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0": "read_dta",
    rb"\$FL[23]@": "read_sav",
    rb"\0{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}


class StatisticalTable(ParquetTable):
    """It is read whole. A column is a factor if every value in it has a label."""

    signature = b"|".join(_READERS)
    suffixes = (".dta", ".sav", ".zsav", ".sas7bdat", ".xpt")
    format_name = "a file of Stata, SPSS or SAS"
    serial = True

    def __init__(self, file: File, reading: Reading) -> None:
        self.reading = reading
        self.remarks: dict[str, str] = {}
        super().__init__(file, reading)

    def __getstate__(self) -> dict[str, Any]:
        """A worker reads the file for itself."""
        return {key: value for key, value in vars(self).items() if key != "_frame"}

    def scan(self) -> pl.LazyFrame:
        return self._frame.lazy()

    @cached_property
    def _group_ends(self) -> list[int]:
        return [self.height]

    @cached_property
    def _frame(self) -> pl.DataFrame:
        frame, labels = self._read()
        columns = {}
        for column in frame:
            name, cells = column.name, column.alias("cell")
            if cells.dtype == pl.String:  # these programs have no other missing text
                cells = cells.replace("", None)
            columns[name] = self._labelled(name, cells, labels.get(name, {}))
        return pl.DataFrame(columns)

    def _labelled(self, name: str, cells: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
        if not labels or cells.dtype.is_temporal():
            return cells
        values = cells.drop_nulls().unique().sort().to_list()
        named = {value: labels[value] for value in values if value in labels}
        if len(named) == len(values):
            uses = Counter(named.values())
            levels = [word if uses[word] == 1 else f"{word} ({v})" for v, word in named.items()]
            return cells.replace_strict(values, levels, return_dtype=pl.Enum(levels))
        codes = {str(value).removesuffix(".0"): word for value, word in named.items()}
        if codes := {code: word for code, word in codes.items() if code not in self.reading.na}:
            pairs = listing(
                (f"{printable(code)} is {quote(word)}" for code, word in codes.items()), 4
            )
            self.remarks[name] = (
                f"Column {quote(name)} keeps its values, since only some have labels: {pairs}. "
                f"If one means missing, pass it, as in {option('na', max(codes, key=len))}."
            )
        return cells

    def _read(self) -> tuple[pl.DataFrame, Mapping[str, Mapping[Any, str]]]:
        try:
            import pyreadstat
        except ImportError:
            raise DataError(
                f"{self.file} is {self.format_name}, which needs the extra leastwise[stata]. "
                'From a clone of leastwise, run: pip install ".[stata]"'
            ) from None
        path, encoding = self.file.path, self.reading.encoding
        with path.open("rb") as stream:
            head = stream.read(64)
        reader = next(name for signature, name in _READERS.items() if re.match(signature, head))
        try:
            read = getattr(pyreadstat, reader)
            frame, about = read(str(path), encoding=encoding, output_format="polars")
            labels = about.variable_value_labels
            # SAS keeps its labels in a catalog beside the data.
            catalogs = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
            if reader == "read_sas7bdat" and (found := [c for c in catalogs if c.is_file()]):
                formats = pyreadstat.read_sas7bcat(str(found[0]), encoding=encoding)[1].value_labels
                labels = {n: formats.get(key, {}) for n, key in about.variable_to_label.items()}
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            UnicodeError,
            OverflowError,
        ) as error:
            raise DataError(
                f"{self.file} is damaged, or needs {option('encoding', 'NAME')}: "
                f"{printable(error)}."
            ) from error
        return frame, labels
