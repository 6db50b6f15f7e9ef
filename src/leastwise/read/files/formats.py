"""The formats of file. Each is a subclass of `FileTable`, imported when a file needs it."""

import re
from importlib import import_module
from typing import Any, NamedTuple


class Format(NamedTuple):
    table: str
    """Its module in this folder, and its class there."""
    signature: bytes
    """The pattern of its files' first bytes."""
    suffixes: str
    """Of the files in a folder that are taken for tables."""


FORMATS = (
    Format("sheet.SheetTable", rb"PK\x03\x04|\xd0\xcf\x11\xe0", ".xlsx .xlsm .xls"),
    Format("parquet.ParquetTable", b"PAR1", ".parquet .parq .pq"),
    Format("feather.FeatherTable", b"ARROW1", ".feather .arrow .ipc"),
    Format("statistical.StataTable", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0", ".dta"),
    Format("statistical.SpssTable", rb"\$FL[23]@", ".sav .zsav"),
    Format("statistical.SasTable", rb"\0{12}\xc2\xea\x81\x60", ".sas7bdat"),
    Format("statistical.SasTransportTable", rb"HEADER RECORD\*{7}LIB", ".xpt"),
    Format("text.table.TextTable", b"", ".csv .tsv .tab .psv .txt .dat .data"),
)
SUFFIXES = {suffix for each in FORMATS for suffix in each.suffixes.split()}


def table_type(head: bytes) -> Any:
    """The class of the first format whose signature these first bytes bear."""
    table = next(each.table for each in FORMATS if re.match(each.signature, head))
    module, _, name = table.rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), name)
