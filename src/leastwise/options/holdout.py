"""`Holdout`: which share of the rows is held out, and into how many folds the rest is cut."""

from collections.abc import Sequence
from typing import NamedTuple


class Holdout(NamedTuple):
    test: float = 0.0
    folds: int = 1
    seed: int = 0
    shuffle: bool = True
    in_time: bool = False
    """Whether the folds follow each other, so that each may be predicted only from earlier ones."""
    by_period: bool = False
    """Whether the last times are held out, and rows of one time stay together."""
    leaves_one_out: bool = False

    @property
    def splits(self) -> bool:
        return self.test > 0 or self.folds > 1

    def turns(self, folds: Sequence[int], warm_up: int = 1) -> dict[int, tuple[int, ...]]:
        """For each fold that is scored, those to train on. In time, the first only train."""
        if self.in_time:
            return {folds[i]: tuple(folds[:i]) for i in range(warm_up, len(folds))}
        return {held: tuple(fold for fold in folds if fold != held) for held in folds}
