"""`C(x)`: take any values as the levels of a factor."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.formula.syntax import Node, number, text
from leastwise.read.labels import level_name
from leastwise.transforms.base import Check, Evaluate, Learning, Transform, Variable


class Factor(Transform):
    names = ("C", "factor", "as.factor", "relevel")
    usage = 'C(x), C(x, ref="level"), C(x, min_rows=10) or C(x, missing="level")'
    is_nestable = False

    def bind(self, call: Node, check: Check) -> Variable:
        args = self.arguments(call, ("x", "ref", "missing", "min_rows"))
        baseline, missing = args.get("ref"), args.get("missing")
        if baseline and baseline.op == "call" and baseline.value == "Treatment" and baseline.args:
            baseline = baseline.args[0]  # as patsy has it
            baseline = baseline.args[0] if baseline.op == "keyword" else baseline
        if baseline and baseline.op == "-" and isinstance(size := baseline.args[0].value, float):
            baseline = number(-size)
        inner = check.variable(args["x"])
        is_odd = (missing and missing.value != "level") or (baseline and baseline.args)
        if is_odd or inner.role not in ("number", "factor"):
            raise self.misuse(call)
        least = self.whole(call, args["min_rows"], 1, 2**53) if "min_rows" in args else 0
        if baseline:  # a level that a transform names is no word of the data's, and is not folded
            word = check.word(baseline) if inner.column else level_name(baseline.value)
            inner = inner._replace(baseline=word)
        return inner._replace(
            label=f"{call.value}({text(args['x'])})",
            role="factor",
            missing_level=inner.missing_level or bool(missing),
            min_rows=least or inner.min_rows,
        )

    def learn(self, call: Node) -> Learning:
        """For a variable's `pooling`: how many levels are rare, and then the names of the rest."""

        def counted(evaluate: Evaluate, frequency: Floats | None) -> dict[str, float]:
            labels = evaluate.labels(call.args[0])
            bins = labels.codes + np.intp(1)  # the first is for missing values
            counts = np.bincount(bins, frequency, len(labels.levels) + 1)[1:].tolist()
            return {level_name(x): n for x, n in zip(labels.levels, counts, strict=True) if n}

        counts = yield counted
        common = sorted(name for name, count in counts.items() if count >= call.args[1].value)
        return float(len(counts) - len(common)), *common
