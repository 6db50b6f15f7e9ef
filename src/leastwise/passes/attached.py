"""The rows that a fit refers to, for the questions that need them again."""

from typing import NamedTuple

from leastwise.errors import DataError
from leastwise.passes.dataset import Dataset


class Attached(NamedTuple):
    data: Dataset | None = None
    """With the held-out rows too. None for a model that was loaded or updated."""
    test: Dataset | None = None
    """A separate set of test rows."""

    def everything(self) -> Dataset:
        if self.data is None:
            raise DataError(
                "This needs the training rows, which a saved or updated model does not hold. Pass "
                "them with fit.attach(data), or on the command line with --data FILE."
            )
        return self.data

    def training(self) -> Dataset:
        return self.everything().training()
