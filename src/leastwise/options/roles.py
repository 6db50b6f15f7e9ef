"""`Roles`: the columns that options name, or give as values."""

from typing import Any, NamedTuple

from leastwise.errors import OptionError


class Roles(NamedTuple):
    """What the options say of the columns, as the user typed it."""

    where: str | None = None
    weights: str | None = None
    frequency: str | None = None
    cluster: tuple[str, ...] = ()
    time: str | None = None
    complete: tuple[str, ...] = ()
    intercept: bool = True
    fold_case: bool = False
    fills: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that are weights, clusters or times."""
        named = (self.weights, self.frequency, *self.cluster, self.time)
        return tuple([column for column in named if column is not None])


def column_for(role: str) -> str:
    """The name of the column that holds an option that was given as values."""
    return f"({role})"


def column_roles(
    weights: Any = None, frequency: Any = None, cluster: Any = None, time: Any = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each option as a column's name; and, for those given as values, the columns to add."""
    beside = {}

    def named(role: str, value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return value
        beside[column_for(role)] = value
        return column_for(role)

    is_list = isinstance(cluster, list | tuple) and len(cluster) <= 3
    clusters = () if cluster is None else cluster if is_list else (cluster,)
    if len(clusters) > 2:
        raise OptionError("Errors can be clustered by one or two columns, not by more.")
    roles = {
        "weights": named("weights", weights),
        "frequency": named("frequency", frequency),
        "time": named("time", time),
        "cluster": tuple(named(f"cluster {i}", each) for i, each in enumerate(clusters, 1)),
    }
    return roles, beside
