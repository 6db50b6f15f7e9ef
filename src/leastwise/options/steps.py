"""How a step from a predictor's own value is written: "TV +10%", "TV -5" or "TV *2"."""

import re

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
STEP = rf"(?:[-+]\s*{_NUMBER}\s*%|[-+*]\s*{_NUMBER})"


def step_in(words: str) -> tuple[str, str] | None:
    """The predictor and its step."""
    found = re.fullmatch(rf"(.*?[^=\s])\s*({STEP})", words.strip())
    return (found[1], found[2]) if found else None
