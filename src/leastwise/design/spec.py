"""`Spec`: a formula and its options, bound to the columns of a source."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.evaluate import kind_of
from leastwise.formula.syntax import Node, columns_in, columns_needed
from leastwise.read.source import Kind
from leastwise.transforms import calls_in, learning_calls
from leastwise.transforms.base import Learned, Variable

Monomial: TypeAlias = tuple[tuple[int, int], ...]
"""A product of numeric variables' components: (variable, component) pairs. Empty for 1."""


class Term(NamedTuple):
    variables: tuple[int, ...]
    full: tuple[int, ...] = ()
    """Those of its factors that have a column for the baseline too."""


class Piece(NamedTuple):
    """A term's monomial, times each cell of the term's factors."""

    term: int
    monomial: Monomial
    factors: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Spec:
    formula: str
    variables: tuple[Variable, ...]
    """The target first."""
    terms: tuple[Term, ...]
    intercept: bool
    kinds: dict[str, Kind]
    """Every column that is used."""
    absorbed: tuple[Variable, ...] = ()
    where: Node | None = None
    weights: str | None = None
    frequency: str | None = None
    cluster: tuple[str, ...] = ()
    time: str | None = None
    complete: tuple[str, ...] = ()
    """Other columns that a row must have, so that several models get the same rows."""
    learned: Learned = field(default_factory=dict)
    fills: dict[str, float] | None = None
    """If missing values are filled: what stands in for one, in each numeric column."""
    flagged: dict[str, int] = field(default_factory=dict)
    """How many were filled in training, in each column that has a flag among the last terms."""
    offered: tuple[str, ...] = ()
    """If terms were chosen, the predictors before that. A bare array of new rows has them all."""

    @property
    def target(self) -> Variable:
        return self.variables[0]

    def label(self, term: Term) -> str:
        return ":".join(self.variables[i].label for i in term.variables)

    def kind_of(self, variable: Variable) -> Kind:
        return kind_of(variable.node, self.kinds, self.learned)

    def columns_of(self, term: Term) -> set[str]:
        return {name for i in term.variables for name in columns_in(self.variables[i].node)}

    @cached_property
    def offset(self) -> Node | None:
        offsets = tuple(variable.node for variable in self.variables if variable.role == "offset")
        return Node("+", offsets) if offsets else None

    @cached_property
    def response(self) -> Node:
        """What the terms are fitted to: the target less any offset."""
        target = self.target.node
        return Node("+", (target, Node("-", (self.offset,)))) if self.offset else target

    @cached_property
    def factors(self) -> tuple[int, ...]:
        return tuple(i for i, variable in enumerate(self.variables) if variable.role == "factor")

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """In the order of a block: the target, the other dense columns, and then the strips."""
        pieces = [Piece(-1, ((0, 0),), ())]
        for index, term in enumerate(self.terms):
            factors = tuple(i for i in term.variables if self.variables[i].role == "factor")
            numeric = [i for i in term.variables if i not in factors]
            choices = [[(i, k) for k in range(self.variables[i].width)] for i in numeric]
            pieces += [Piece(index, monomial, factors) for monomial in product(*choices)]
        return tuple(sorted(pieces, key=lambda piece: bool(piece.factors)))

    @cached_property
    def counting_pieces(self) -> dict[int, int]:
        """For each factor that has one, the piece whose moments count its levels' rows."""
        if self.absorbed or self.weights:
            return {}
        alone = {piece.factors: i for i, piece in enumerate(self.pieces) if not piece.monomial}
        return {factor: alone[factor,] for factor in self.factors if (factor,) in alone}

    @cached_property
    def dense_width(self) -> int:
        return 1 + sum(not piece.factors for piece in self.pieces)

    @cached_property
    def plain(self) -> dict[str, int]:
        """The numeric columns that enter a block as they are, and their places in it."""
        slots: dict[str, int] = {}
        for slot, piece in enumerate(self.pieces[: self.dense_width - 1], 1):
            variable = self.variables[piece.monomial[0][0]]
            is_alone = len(piece.monomial) == 1 and not (self.offset and piece.term < 0)
            if is_alone and variable.role == "number" and variable.column:
                slots.setdefault(variable.column, slot)
        return {name: slot for name, slot in slots.items() if self.kinds[name].type != "boolean"}

    @cached_property
    def plain_slots(self) -> Integers:
        return np.array(list(self.plain.values()), np.intp)

    @cached_property
    def runs(self) -> tuple[tuple[str, ...] | Monomial, ...]:
        """The dense columns after the target, with neighbouring plain ones as a tuple of names."""
        names = {slot: name for name, slot in self.plain.items()}
        runs: list[list[str] | Monomial] = []
        for slot in range(2, self.dense_width):
            if slot not in names:
                runs.append(self.pieces[slot - 1].monomial)
            elif runs and isinstance(runs[-1], list):
                runs[-1].append(names[slot])
            else:
                runs.append([names[slot]])
        return tuple(tuple(run) for run in runs)  # type: ignore[misc]

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        variables = (*self.variables[1:], *self.absorbed)
        return tuple(dict.fromkeys(name for v in variables for name in columns_in(v.node)))

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        """The columns that the model uses as quantities, the plain ones first."""
        used = (name for v in self.variables if v.role != "factor" for name in columns_in(v.node))
        names = dict.fromkeys((*self.plain, *used))
        return tuple(name for name in names if self.kinds[name].type not in ("text", "boolean"))

    @cached_property
    def quantities(self) -> dict[str, int]:
        """The numeric predictors, and their places in `numeric`."""
        predictors = set(self.predictors)
        return {name: place for place, name in enumerate(self.numeric) if name in predictors}

    @cached_property
    def periods(self) -> set[str]:
        """The columns of text that the predictors read as dates."""
        dates = (call for v in self.variables[1:] for call in calls_in(v.node))
        names = (name for call in dates if call.value == "date" for name in columns_in(call))
        return {name for name in names if self.kinds[name].type == "text"}

    @property
    def flags(self) -> range:
        """The variables that say where a number was filled."""
        return range(len(self.variables) - len(self.flagged), len(self.variables))

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns in which a missing value costs the row."""
        used = (*columns_needed(self.target.node), *self.needed)
        weights = (name for name in (self.weights, self.frequency) if name is not None)
        return tuple(dict.fromkeys((*used, *weights, *self.complete)))

    @cached_property
    def hidden_required(self) -> tuple[str, ...]:
        """Those required columns whose missing values would not show as NaN in a block."""
        as_labels = (v for v in (*self.variables, *self.absorbed) if v.role == "factor")
        hidden = {name for variable in as_labels for name in columns_in(variable.node)}
        hidden |= {name for name in (self.weights, self.frequency) if name is not None}
        hidden.update(self.fills or ())
        return tuple(name for name in self.required if name not in self.plain or name in hidden)

    @cached_property
    def needed(self) -> tuple[str, ...]:
        """The columns in which a missing value costs a row its prediction."""
        variables = (v for v in (*self.variables[1:], *self.absorbed) if not v.missing_level)
        names = dict.fromkeys(name for v in variables for name in columns_needed(v.node))
        return tuple(name for name in names if name not in (self.fills or ()))

    @cached_property
    def hidden_needed(self) -> tuple[str, ...]:
        hidden = {*self.hidden_required, *columns_in(self.target.node)}
        return tuple(name for name in self.needed if name in hidden)

    @cached_property
    def labels(self) -> set[str]:
        """The columns that are used as labels."""
        factors = (v for v in (*self.variables, *self.absorbed) if v.role == "factor")
        named = {n for v in factors if v.column or v.is_crossed for n in columns_in(v.node)}
        return named.union(self.cluster).difference(
            self.numeric, [self.weights, self.frequency, self.time]
        )

    @cached_property
    def rereads(self) -> bool:
        """Whether a fit of it is sure to take more than one pass."""
        return bool(self.learns or self.absorbed or self.target.column is None)

    @property
    def learns(self) -> bool:
        return bool(self.learning) or self.fills is not None

    @cached_property
    def learning(self) -> tuple[Node, ...]:
        """The calls that learn from the rows, the inner ones first."""
        nodes = (v.pooling or v.node for v in (*self.variables, *self.absorbed))
        return tuple(dict.fromkeys(call for node in nodes for call in learning_calls(node)))
