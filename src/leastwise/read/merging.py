"""How the results of batches add up."""

from collections.abc import Callable, Iterable
from typing import Any


def merge(a: Any, b: Any) -> Any:
    """Add two results. Tuples add by place and dicts by key, and None is nothing."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, dict):
        return {key: merge(a.get(key), b.get(key)) for key in a | b}
    if type(a) is tuple:
        return tuple(map(merge, a, b))
    return a + b


def merge_all(results: Iterable[Any], join: Callable[[Any, Any], Any] = merge) -> Any:
    """Join results in a balanced tree, whose rounding error and memory grow only as log n."""
    stack: list[Any] = []
    for count, result in enumerate(results, 1):
        while count % 2 == 0:
            result, count = join(stack.pop(), result), count // 2
        stack.append(result)
    while len(stack) > 1:
        stack[-2:] = [join(*stack[-2:])]
    return stack[0] if stack else None
