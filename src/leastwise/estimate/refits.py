"""The training sets of a cross-validation. Each shares the whole's sums wherever that is exact."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.spec import Spec
from leastwise.estimate.training import TrainingSet
from leastwise.formula.syntax import walk
from leastwise.moments.moments import Moments
from leastwise.options.fitting import Options
from leastwise.passes.learn import learn
from leastwise.transforms import transform_of

_MOST_TOGETHER = 10
"""How many sets with sums of their own share a reading, which bounds its memory."""
_LEAST_SHARE = 1e-3


def refits(
    whole: TrainingSet, turns: Mapping[int, Sequence[int]], options: Options
) -> Iterator[tuple[int, TrainingSet]]:
    """For each held-out fold, the others, with only what their own rows could teach."""
    spec, apart = whole.spec, []
    may_share = _is_unmoved_by_learning(spec, options)
    for held, folds in turns.items():
        subset = whole.subset(folds)
        if may_share and (not (spec.learning or spec.absorbed) or _is_like_the_whole(subset)):
            yield held, subset
        else:
            apart.append(held)
    for start in range(0, len(apart), _MOST_TOGETHER):
        chunk, siblings = apart[start : start + _MOST_TOGETHER], list[TrainingSet]()
        for held, own in zip(chunk, learn(whole.data, [turns[h] for h in chunk]), strict=True):
            data = replace(whole.data, spec=own)
            # It takes the whole's route, which spares a pass.
            kept = {key: whole.kept[key] for key in whole.kept.keys() & {"wide"}}
            siblings.append(TrainingSet(data, turns[held], siblings=siblings, kept=kept))
        yield from zip(chunk, siblings, strict=True)


def _is_like_the_whole(subset: TrainingSet) -> bool:
    """Whether it has some of the whole's spread in every direction. If an outlier elsewhere has
    nearly all, then a basis or effects that suit the whole would cost these rows their digits."""

    def scatter(moments: Moments) -> Floats:
        dense = subset.spec.dense_width
        sums, gram = moments.gram[0, 1:dense], moments.gram[1:dense, 1:dense]
        return gram - np.outer(sums, sums / moments.weight)

    own, whole = subset.reduction().moments, subset.whole.reduction().moments
    if own is None or whole is None:
        return True
    ours, theirs = scatter(own), scatter(whole)
    sizes = np.sqrt(theirs.diagonal().clip(1e-300))
    return bool(
        np.linalg.eigvalsh((ours - _LEAST_SHARE * theirs) / sizes / sizes[:, None])[0] > -1e-13
    )


def _is_unmoved_by_learning(spec: Spec, options: Options) -> bool:
    """Whether the predictions are the same whatever rows the transforms learn from.

    They are if each only shifts and mixes a predictor's columns, the model has every term that a
    shift would bring in, and the fit is the least-squares optimum.
    """
    if not spec.learns:
        return True
    if spec.fills is not None or options.penalty or options.solver or not spec.intercept:
        return False
    learners = {i for i, v in enumerate(spec.variables) if i and v.node in spec.learning}
    elsewhere = {
        node
        for i, variable in enumerate((*spec.variables, *spec.absorbed))
        for node in walk(variable.node)
        if node is not variable.node or i not in learners or variable.role == "factor"
    }
    if any(call in elsewhere or not transform_of(call).is_affine for call in spec.learning):
        return False
    terms = {term.variables for term in spec.terms}
    return all(
        margin in terms
        for term in terms
        if learners.intersection(term)
        for size in range(1, len(term))
        for margin in combinations(term, size)
    )
