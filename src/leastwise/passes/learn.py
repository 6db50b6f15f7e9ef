"""The passes in which a formula's transforms learn from the training rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from leastwise.design.encode import Encoder
from leastwise.design.select import incomplete, matching, weights_in
from leastwise.design.spec import Spec
from leastwise.errors import DataError, NotFinite, quote
from leastwise.formula.syntax import Node, columns_in, text
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.read.batch import Batch
from leastwise.transforms import learning_calls, transform_of
from leastwise.transforms.base import Gather, Learning, Variable


def learn(data: Dataset, sets: Sequence[Collection[int]]) -> list[Spec]:
    """The spec as each set of folds would have it. They all share each reading of the rows."""
    learners = [_Learner(data.spec) for _ in sets]
    while any(learner.wants_rows() for learner in learners):
        passes = [Pass(each.work(), folds=own) for each, own in zip(learners, sets, strict=True)]
        for learner, found in zip(learners, data.run_together(passes), strict=True):
            learner.receive(found or {})
    return [learner.spec for learner in learners]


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
                raise DataError(
                    f"{quote(text(call))} has no rows to learn from: its column is empty."
                )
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
        lacking, _ = incomplete(batch, (*columns_in(call), *filter(None, [spec.frequency])))
        rows = batch if lacking is None else batch.keep(~lacking)
        frequency = weights_in(rows, spec.frequency, whole=True) if spec.frequency else None
        if rows.size and (frequency is None or frequency.any()):
            encoder = Encoder(replace(spec, variables=(Variable("", call.args[0]),)), rows)
            try:
                found[call] = gather(encoder.evaluate, frequency)
            except NotFinite:
                raise encoder.first_fault() from None
    return found
