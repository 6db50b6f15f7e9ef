"""Tell what separates the cells of a text file."""

import re
from collections import Counter
from collections.abc import Sequence

from leastwise.read.files.text.records import Dialect

ONE_COLUMN = Dialect("\x1f")
_SPACED = Dialect("\t", r'"[^"]*"|\S+')
_PADDED = Dialect("\t", r'"[^"]*"|\S+(?: \S+)*')


def separated(lines: Sequence[str]) -> Dialect | None:
    """The dialect, if a separator runs through the lines."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    bare = re.sub(r'"[^"]*"', "", "".join(lines)).splitlines()
    # Among figures that are aligned with spaces, a tab is only more space.
    bare = [line.replace("\t", "") if re.search(r"\d  +\d", line) else line for line in bare]
    counts = {mark: sum(mark in line for line in bare) for mark in ",;\t|"}
    rivals = [mark for mark, count in counts.items() if 2 * count > max(counts.values())]
    if len(rivals) < 2:  # the usual case, which need not wait a quarter second for the import
        return Dialect(rivals[0]) if rivals else None
    from clevercsv import Detector

    found = Detector().detect("".join(lines[:100]).replace("\0", ""), delimiters=rivals)
    return Dialect(found.delimiter) if found and found.delimiter else None


def aligned(lines: Sequence[str]) -> Dialect:
    """Columns set apart by two spaces, or else by one, or else a single column."""

    def agreement(dialect: Dialect) -> int:
        widths = Counter(len(record) for _, record in dialect.records(lines) if record)
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most if most > widths[1] else 0

    best = max(_PADDED, _SPACED, key=agreement)
    return best if agreement(best) else ONE_COLUMN
