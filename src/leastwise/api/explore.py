"""`describe` and `plot`: a look at a table before any fit."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from leastwise.analyse.describe import description
from leastwise.api.frames import frame
from leastwise.design.bind import bind
from leastwise.errors import OptionError
from leastwise.options.reading import Reading
from leastwise.options.roles import Roles
from leastwise.passes.dataset import Dataset
from leastwise.read.source import Source, restarting
from leastwise.read.sources.open import open_source
from leastwise.show.results import description_sections

if TYPE_CHECKING:
    from leastwise.show.frame import Frame


def describe(data: Any, y: str | None = None, **reading: Any) -> "Frame":
    """One row a column: its kind as it is read, its missing count, and its range or its levels.

    With `y`, also each numeric column's correlation with it. `reading` takes `na=` and the file
    options of `fit`. A column that cannot be read has the kind 'unreadable', and the reason.

    >>> lw.describe("examples/houses.csv")["missing"].to_list()
    [0, 0, 0, 0, 34, 0, 0]
    """
    table = frame(description(_opened(data, y, reading), y))
    table.sections = description_sections(table.to_dict(as_series=False))
    return table


def plot(data: Any, target: str, **reading: Any) -> Any:
    """A Plotly figure of the target against each other column, before any fit.

    `reading` takes `na=` and the file options of `fit`. Large data is shown by a seeded sample.

    >>> figure = lw.plot("examples/houses.csv", "price")
    """
    from leastwise.plots import draw, fitted, sample

    if not isinstance(target, str):
        raise OptionError("The target is the name of a column, as in lw.plot(data, 'Sales').")
    source = _opened(data, target, reading)

    def drawn() -> Any:
        data = Dataset(
            source, bind(source, source.match(target), Roles()).spec, is_provisional=True
        )
        return draw.figure(
            fitted.features(data.spec, None, (), lambda: sample.sample_of_data(data))
        )

    return restarting(source, drawn)


def _opened(data: Any, target: str | None, reading: dict[str, Any]) -> Source:
    return open_source(data, replace(Reading.of(reading), columns=(target,) if target else ()))
