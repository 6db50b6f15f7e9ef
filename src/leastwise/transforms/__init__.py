"""The functions that a formula may call. A new one is a file here, and a name in this list."""

from collections.abc import Iterator

from leastwise.formula.syntax import COMPARISONS, Node, columns_in, walk
from leastwise.transforms.base import Transform
from leastwise.transforms.choice import Extreme, IfElse, IsMissing
from leastwise.transforms.cut import Cut
from leastwise.transforms.dates import Calendar, Date
from leastwise.transforms.elementwise import Ceiling, Elementwise, Round
from leastwise.transforms.factor import Factor
from leastwise.transforms.offset import Offset
from leastwise.transforms.poly import Poly
from leastwise.transforms.scale import Scale
from leastwise.transforms.splines import Spline

_ALL: tuple[type[Transform], ...] = (
    *(Factor, Elementwise, Ceiling, Round, Extreme, IfElse, IsMissing),
    *(Scale, Poly, Spline, Cut, Date, Calendar, Offset),
)

TRANSFORMS: dict[str, Transform] = {name: each() for each in _ALL for name in each.names}

_NUMPY_NAMES = {"ceil": "ceiling", "absolute": "abs", "where": "ifelse", "isnan": "is.na"}
_NUMPY_NAMES |= {"minimum": "pmin", "maximum": "pmax"}


def own_name(function: str) -> str:
    """Our name for a function that is typed as in Python, like np.log."""
    module, _, name = function.partition(".")
    return _NUMPY_NAMES.get(name, name) if module in ("np", "numpy", "math") else function


def transform_of(call: Node) -> Transform:
    return TRANSFORMS[str(call.value)]


def calls_in(node: Node | None) -> Iterator[Node]:
    """In a checked expression, the inner ones first."""
    return (each for each in walk(node) if each.op == "call") if node else iter(())


def learning_calls(node: Node | None) -> Iterator[Node]:
    """The calls that learn from the rows."""
    return (call for call in calls_in(node) if transform_of(call).learns(call))


def jumping_columns(node: Node) -> set[str]:
    """Those at whose values it can jump, which its derivative does not show."""
    steps = (
        each
        for each in walk(node)
        if each.op in COMPARISONS or (each.op == "call" and each.value in Calendar.names[1:])
    )
    return {name for step in steps for name in columns_in(step)}
