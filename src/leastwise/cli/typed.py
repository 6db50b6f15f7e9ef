"""NAME=VALUE words, as a row."""

from collections.abc import Sequence

import leastwise as lw
from leastwise.errors import OptionError, quote, suggestion
from leastwise.options.reading import Typed


def typed_values(fit: "lw.Fit", words: Sequence[str], several: bool = False) -> Typed:
    """With `several`, a name may come again with another value."""
    values, known = Typed(), {name.casefold() for name in fit.columns}
    for word in words:
        # A name may itself hold an equals sign, so take the longest that the model knows.
        cuts = [i for i, sign in enumerate(word) if sign == "="]
        if not cuts:
            raise OptionError(f"{quote(word)} is not NAME=VALUE. Give such values, or one file.")
        cut = max((i for i in cuts if word[:i].strip().casefold() in known), default=cuts[0])
        name = word[:cut].strip()
        if name.casefold() not in known:
            offer = suggestion(name, fit.predictors, "predictors")
            raise OptionError(f"{quote(name)} is not a predictor of the model. {offer}")
        if name in values and not several:
            raise OptionError(f"{quote(name)} is given twice. For several rows, use a file.")
        values.setdefault(name, []).append(word[cut + 1 :])
    return values
