"""`C(x)`: take any values as the levels of a factor."""

from leastwise.formula.syntax import Node, text
from leastwise.transforms.base import Check, Transform, Variable


class Factor(Transform):
    names = ("C", "factor")
    usage = 'C(x), C(x, ref="level") or C(x, missing="level")'

    def bind(self, call: Node, check: Check) -> Variable:
        args = self.arguments(call, ("x", "ref", "missing"))
        baseline, missing = args.get("ref"), args.get("missing")
        if baseline and baseline.op == "-" and isinstance(number := baseline.args[0].value, float):
            baseline = Node("number", (), -number)
        if (missing and missing.value != "level") or (baseline and baseline.args):
            raise self.misuse(call)
        return Variable(
            f"{call.value}({text(args['x'])})",
            check(args["x"])[0],
            "factor",
            baseline=baseline and check.word(baseline),
            missing_level=bool(missing),
        )
