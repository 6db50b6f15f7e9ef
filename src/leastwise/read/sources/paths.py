"""A path, a glob, a folder, or a list of those."""

from collections.abc import Mapping, Sequence
from typing import Any

from leastwise.errors import OptionError
from leastwise.options.reading import Reading
from leastwise.read.files import open_files
from leastwise.read.source import Source


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> Source:
    if beside:
        raise OptionError("With a file, name the target and any weights as its columns.")
    return open_files(data, reading)
