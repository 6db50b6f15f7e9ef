"""The functions that a formula may call. A new one is a file here, and a name in this list."""

from collections.abc import Iterator

from leastwise.formula.syntax import Node, walk
from leastwise.transforms.base import Transform
from leastwise.transforms.elementwise import Elementwise
from leastwise.transforms.factor import Factor
from leastwise.transforms.poly import Poly
from leastwise.transforms.scale import Scale

_ALL = (Elementwise(), Factor(), Poly(), Scale())

TRANSFORMS: dict[str, Transform] = {name: each for each in _ALL for name in each.names}


def transform_of(call: Node) -> Transform:
    return TRANSFORMS[str(call.value)]


def learning_calls(node: Node | None) -> Iterator[Node]:
    """The calls in a checked expression that learn from the rows, the inner ones first."""
    for each in walk(node) if node else ():
        if each.op == "call" and transform_of(each).learns(each):
            yield each
