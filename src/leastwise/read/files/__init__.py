"""Files as people save them: CSV and its cousins, Excel and Parquet."""

from leastwise.read.files.cells import parse_date
from leastwise.read.files.opening import open_files, open_typed

__all__ = ["open_files", "open_typed", "parse_date"]
