"""How coarsely the data's numbers were rounded, which decides when a column is aliased."""

import numpy as np

from leastwise.arrays import EPSILON, Array, Floats, Mask, namespace
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.formula.syntax import Node, columns_in
from leastwise.moments.moments import Moments
from leastwise.read.batch import Batch

_TEXT_ROUNDING = 5e-15  # spreadsheets write 15 digits
_ROUNDING = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}


def column_errors(
    design: Design, moments: Moments, ranges: Floats, rounding: Floats | None
) -> Floats:
    """How far each column of a block may be from its true values, as a length."""
    spec, sizes = design.spec, moments.sizes
    if rounding is None and len(spec.plain) == len(spec.pieces):
        return sizes * EPSILON
    own = np.full(len(spec.numeric), EPSILON) if rounding is None else rounding
    relative: dict[str, float] = dict(zip(spec.numeric, own.tolist(), strict=True))
    largest: dict[str, float] = dict(
        zip(spec.numeric, np.abs(ranges).max(axis=0).tolist(), strict=True)
    )

    def coarsest(node: Node) -> float:
        return max(relative.get(name, EPSILON) for name in columns_in(node))

    def of_summands(node: Node) -> float:
        """A difference keeps the error of its large operands, however small it is."""
        if node.op == "name":
            return relative.get(str(node.value), 0) * largest.get(str(node.value), 0)
        return sum(map(of_summands, node.args)) if node.op in "+-" else 0.0

    shares, floors = [], []
    for piece in spec.pieces:
        nodes = [spec.variables[i].node for i, _ in piece.monomial]
        shares.append(max(map(coarsest, nodes), default=EPSILON))
        is_sum = len(nodes) == 1 and nodes[0].op == "+" and not piece.factors
        is_sum = is_sum and spec.variables[piece.monomial[0][0]].role == "number"
        floors.append(of_summands(nodes[0]) * moments.weight**0.5 if is_sum else 0.0)
    piece_of = design.piece_of
    errors = np.maximum(np.take(shares, piece_of) * sizes[1:], np.take(floors, piece_of))
    return np.append(0.0, errors)


def rounding_of(batch: Batch, spec: Spec, used: Mask | None) -> Floats | None:
    panels, from_text = batch.panels(spec.numeric), batch.from_text
    if not from_text and all(panel.dtype.itemsize == 8 for panel in panels):
        return None
    return np.concatenate([_panel_rounding(panel, from_text, used) for panel in panels])


def _panel_rounding(panel: Array, from_text: bool, used: Mask | None) -> list[float]:
    """Whole numbers are exact, as long as their type can hold their neighbours too."""
    xp, panel = namespace(panel), panel[:, None] if panel.ndim == 1 else panel
    own = _ROUNDING.get(str(panel.dtype).removeprefix("torch."), EPSILON)
    coarse = (_TEXT_ROUNDING if from_text else own) if "float" in str(panel.dtype) else EPSILON
    errors = [coarse] * panel.shape[1]
    if coarse > EPSILON:
        for j, first in enumerate(panel[0 if used is None else used.argmax()].tolist()):
            if first.is_integer():
                column = panel[:, j] if used is None else panel[used, j]
                if xp.all(xp.floor(column) == column) and float(xp.max(xp.abs(column))) * own < 1:
                    errors[j] = EPSILON
    return errors
