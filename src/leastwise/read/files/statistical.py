"""The files of Stata, SPSS and SAS, with their value labels."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import polars as pl

from leastwise.errors import DataError, listing, option, printable, quote
from leastwise.options.reading import Reading
from leastwise.read.files.parquet import ParquetTable
from leastwise.read.files.table import File

ValueLabels: TypeAlias = Mapping[str, Mapping[Any, str]]
"""For each column, the label of each code."""


class StatisticalTable(ParquetTable):
    """It is read whole. A column is a factor if every value in it has a label."""

    reader: ClassVar[str]
    """The library's function for this format."""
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

    def _read(self) -> tuple[pl.DataFrame, ValueLabels]:
        try:
            import pyreadstat
        except ImportError:
            raise DataError(
                f"{self.file} is {self.format_name}, which needs the extra leastwise[stata]. "
                'From a clone of leastwise, run: pip install ".[stata]"'
            ) from None
        try:
            read = getattr(pyreadstat, self.reader)
            path, encoding = str(self.file.path), self.reading.encoding
            frame, about = read(path, encoding=encoding, output_format="polars")
            return frame, self._value_labels(about)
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

    def _value_labels(self, about: Any) -> ValueLabels:
        labels: ValueLabels = about.variable_value_labels
        return labels


class StataTable(StatisticalTable):
    reader, format_name = "read_dta", "a Stata file"


class SpssTable(StatisticalTable):
    reader, format_name = "read_sav", "an SPSS file"


class SasTransportTable(StatisticalTable):
    reader, format_name = "read_xport", "a SAS file"


class SasTable(StatisticalTable):
    reader, format_name = "read_sas7bdat", "a SAS file"

    def _value_labels(self, about: Any) -> ValueLabels:
        """SAS keeps them in a catalog beside the data."""
        import pyreadstat

        path = self.file.path
        for catalog in path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"):
            if catalog.is_file():
                _, found = pyreadstat.read_sas7bcat(str(catalog), output_format="dict")
                sets = about.variable_to_label.items()
                return {name: found.value_labels.get(key, {}) for name, key in sets}
        return {}
