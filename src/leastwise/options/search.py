"""`Search`: how `select` chooses among the terms."""

from dataclasses import dataclass
from typing import Any

from leastwise.options.declare import Declared, one_of, option, several


@dataclass(frozen=True, kw_only=True)
class Search(Declared):
    method: str = option(
        "best",
        "The best subset of each size, or a stepwise path.",
        one_of(("best", "forward", "backward")),
        str,
        "best|forward|backward",
    )
    criterion: str = option(
        "bic", "What decides the size.", one_of(("bic", "aic", "cv")), str, "bic|aic|cv"
    )
    keep: Any = option((), "A term that every model must have.", several, list[str], "TERM")
