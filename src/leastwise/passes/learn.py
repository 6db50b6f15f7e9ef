"""The passes in which a formula's transforms learn from the training rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from leastwise.design.encode import Encoder
from leastwise.design.evaluate import Evaluator
from leastwise.design.fill import Present, filling, with_fills
from leastwise.design.select import incomplete, matching, weights_in
from leastwise.design.spec import Spec
from leastwise.errors import DataError, NotFinite
from leastwise.formula.syntax import Node, columns_needed, text
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.read.batch import Batch
from leastwise.read.merging import merge_all
from leastwise.transforms import learning_calls, transform_of
from leastwise.transforms.base import Gather, Learning, Variable


def learn(data: Dataset, sets: Sequence[Collection[int]]) -> list[Spec]:
    """The spec as each set of folds would have it. They all share each reading of the rows."""
    specs = [data.spec] * len(sets) if data.spec.fills is None else _filled(data, sets)
    learners = [*map(_Learner, specs)]
    while any(learner.wants_rows() for learner in learners):
        passes = [Pass(each.work(), folds=own) for each, own in zip(learners, sets, strict=True)]
        for learner, found in zip(learners, data.run_together(passes), strict=True):
            learner.receive(found or {})
    return [learner.spec for learner in learners]


def _filled(data: Dataset, sets: Sequence[Collection[int]]) -> list[Spec]:
    spec = filling(data.spec)
    if not spec.fills:
        return [spec] * len(sets)
    work, folds = partial(Present.of, tuple(spec.fills)), set[int]().union(*sets)
    found = data.run(Pass(work, Used(spec, has_gaps=True), "fold", folds)) or {}
    return [with_fills(spec, merge_all(map(found.get, own))) for own in sets]


class _Learner:
    def __init__(self, spec: Spec) -> None:
        self.spec = replace(spec, learned={})
        self._running: dict[Node, tuple[Learning, Gather]] = {}

    def wants_rows(self) -> bool:
        return len(self.spec.learned) < len(self.spec.learning)

    def work(self) -> "partial[dict[Node, Any]]":
        """A call starts once those inside it have learned."""
        learned = self.spec.learned
        for call in self.spec.learning:
            *inner, _ = map(text, learning_calls(call))
            is_ready = all(key in learned for key in inner)
            if is_ready and text(call) not in learned and call not in self._running:
                learning = transform_of(call).learn(call)
                self._running[call] = learning, next(learning)
        return partial(_gathered, self.spec, {c: each for c, (_, each) in self._running.items()})

    def receive(self, found: Mapping[Node, Any]) -> None:
        learned = dict(self.spec.learned)
        for call, (learning, _) in list(self._running.items()):
            if found.get(call) is None:
                shown = transform_of(call).shown(call)
                raise DataError(f"{shown} has no rows to learn from: its column is empty.")
            try:
                self._running[call] = learning, learning.send(found[call])
            except StopIteration as end:
                learned[text(call)] = end.value
                del self._running[call]
        self.spec = replace(self.spec, learned=learned)


def _gathered(spec: Spec, gathers: Mapping[Node, Gather], batch: Batch) -> dict[Node, Any]:
    """As in R, a call learns from every row that has its own columns."""
    batch, found = matching(spec, batch), {}
    for call, gather in gathers.items():
        lacking, _ = incomplete(batch, (*columns_needed(call), *filter(None, [spec.frequency])))
        rows = batch if lacking is None else batch.keep(~lacking)
        frequency = weights_in(rows, spec.frequency, whole=True) if spec.frequency else None
        if rows.size and (frequency is None or frequency.any()):
            try:
                found[call] = gather(Evaluator(rows, spec.learned), frequency)
            except NotFinite:
                alone = replace(spec, variables=(Variable("", call.args[0]),), absorbed=())
                raise Encoder(alone, rows).first_fault() from None
    return found
