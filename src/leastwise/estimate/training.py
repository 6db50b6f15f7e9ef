"""`TrainingSet`: some folds of the rows, as an estimator sees them.

Every sum is taken a fold at a time, and kept. So once the whole model is fitted, that of each other
set of folds needs no pass.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

from leastwise.design.counts import Counts
from leastwise.design.reduction import Reduction, reduce_sample
from leastwise.design.select import Sample
from leastwise.design.spec import Spec
from leastwise.estimate.fold_sums import FoldSums
from leastwise.estimate.pilot import pilot_of
from leastwise.estimate.precision import first_precision
from leastwise.estimate.usable import refuse_row_labels, require_usable
from leastwise.moments.precision import Precision
from leastwise.passes.base import Pass, Used
from leastwise.passes.dataset import Dataset
from leastwise.passes.learn import learn

Prepare: TypeAlias = Callable[["TrainingSet"], Callable[[Sample], Any]]
"""From a whole training set to the work on each sample of its rows."""


@dataclass(slots=True, eq=False)
class TrainingSet:
    data: Dataset
    """With its own spec, and still showing all the rows."""
    folds: Sequence[int]
    earlier: Reduction | None = None
    """In an update, the rows that are gone."""
    from_dot: Sequence[str] = ()
    superset: "TrainingSet | None" = None
    """The set whose sums it shares."""
    siblings: Sequence["TrainingSet"] = ()
    """Sets with other specs, whose sums are taken in the same readings."""
    kept: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Dataset, folds: int, from_dot: Sequence[str] = ()) -> "TrainingSet":
        if data.spec.learns:
            data = replace(data, spec=learn(data, [range(folds)])[0])
        return cls(data, range(folds), None, from_dot)

    @property
    def spec(self) -> Spec:
        return self.data.spec

    @property
    def whole(self) -> "TrainingSet":
        return self.superset or self

    def subset(self, folds: Sequence[int]) -> "TrainingSet":
        return TrainingSet(self.data, folds, superset=self.whole)

    def sum(self, key: Hashable, prepare: Prepare, view: Used, together: bool = True) -> Any:
        """The sum of some work over these rows. `key` names the work, which is done only once."""
        whole = self.superset or self
        if key not in whole.kept:
            sets, passes = (whole.siblings if together else ()) or [whole], []
            for each in sets:
                own = view if each.spec is view.spec else replace(view, spec=each.spec)
                passes.append(Pass(prepare(each), own, "fold", each.folds))
            for each, by_fold in zip(sets, self.data.run_together(passes), strict=True):
                each.kept[key] = FoldSums(by_fold or {})
        return whole.kept[key].total(self.folds)

    def run(self, work: Callable[[Sample], Any], width: int = 0, any_device: bool = False) -> Any:
        """A pass over just these rows, whose result is not kept."""
        data = (
            self.data.only(self.folds) if self.superset or self.siblings else self.data.training()
        )
        return data.run(Pass(work, self.view(width, any_device)))

    def view(self, width: int = 0, any_device: bool = False) -> Used:
        """For any pass but the first."""
        return Used(
            self.spec, self.whole.reduction().counts.dropped > 0, width=width, any_device=any_device
        )

    @property
    def first_precision(self) -> Precision:
        if "first" not in (kept := self.whole.kept):
            source, earlier = self.data.source, self.earlier
            width = earlier.design.width if earlier else self.spec.dense_width
            kept["first"] = first_precision(
                source.rough_rows(), width, source.is_text, bool(earlier), pilot_of(self.data)
            )
        return kept["first"]  # type: ignore[no-any-return]

    def reduction(self, precision: Precision | None = None) -> Reduction:
        """At the first pass's precision, or at least at a higher one."""
        if precision is None:
            return self._reduced(
                self.first_precision, Used(self.spec, even_if_empty=True, any_device=True), True
            )
        done = (p for p in self.whole.kept if isinstance(p, Precision) and p.covers(precision))
        view = replace(self.view(any_device=True), even_if_empty=True)
        return self._reduced(next(done, precision), view, False)

    def levels(self) -> Reduction:
        """Without the moments."""
        return self._reduced(
            None, Used(self.spec, has_gaps=True, even_if_empty=True, any_device=True), True
        )

    def usable(self, reduction: Reduction) -> Reduction:
        """Refuse rows that cannot be fitted."""
        require_usable(reduction.counts, self.spec, self.from_dot)
        if not (self.superset or self.siblings or self.earlier):
            refuse_row_labels(reduction.design, reduction.counts)
        return reduction

    def _reduced(self, precision: Precision | None, view: Used, together: bool) -> Reduction:
        found = self.sum(
            precision, lambda each: partial(reduce_sample, each.spec, precision), view, together
        )
        found = found or Reduction.of_no_rows(self.spec, Counts())
        return self.earlier + found if self.earlier else found
