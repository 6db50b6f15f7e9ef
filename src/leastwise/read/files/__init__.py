"""Files as people save them: CSV and its cousins, Excel and Parquet."""

from leastwise.read.files.opening import open_files, open_typed

__all__ = ["open_files", "open_typed"]
