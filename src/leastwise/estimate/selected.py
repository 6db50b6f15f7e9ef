"""The estimator that first chooses its terms. The search needs only the moments."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from leastwise.arrays import Floats
from leastwise.design.spec import Spec, Term
from leastwise.errors import DataError, FormulaError, OptionError, option, quote, suggestion
from leastwise.estimate.least_squares import closed_form, optimum_among
from leastwise.estimate.training import TrainingSet
from leastwise.formula.grammar import parse
from leastwise.formula.syntax import backticked, text, walk
from leastwise.model.record import Estimate
from leastwise.model.selection import Selection
from leastwise.options.fitting import Options
from leastwise.options.search import Search
from leastwise.solve.best_subset import best_subsets
from leastwise.solve.solution import TARGET
from leastwise.solve.subsets import Candidates, Subset, backward, forward, worthwhile

MOST_FOR_BEST, MOST_COLUMNS_FOR_BEST = 45, 200
MOST_FOR_STEPWISE = 1000

_METHODS: dict[str, Callable[[Candidates], list[Subset]]] = {
    "best": best_subsets,
    "forward": forward,
    "backward": backward,
}


def selected(training: TrainingSet, options: Options) -> Estimate:
    search, spec = options.search, training.spec
    assert search
    full, candidates, subsets = _searched(training, search)
    members = np.array(
        [[t in each.terms for t in range(len(spec.terms))] for each in subsets], bool
    )
    selection = Selection(
        search,
        tuple(map(spec.label, spec.terms)),
        members,
        np.array([each.size for each in subsets]),
        np.array([each.rss for each in subsets]),
        full.counts.n,
        spec.intercept,
        full.total,
        full.variance,
        _errors(training, search, candidates, subsets) if search.criterion == "cv" else None,
    )
    data = replace(training.data, spec=_reduced(spec, subsets[selection.chosen].terms))
    chosen = TrainingSet(data, training.folds)
    chosen.siblings = [chosen]
    return replace(closed_form(chosen, options), selection=selection)


def _searched(training: TrainingSet, search: Search) -> tuple[Estimate, Candidates, list[Subset]]:
    spec = training.spec
    variables = [set(term.variables) for term in spec.terms]
    margins = [
        frozenset(j for j, other in enumerate(variables) if other < own)
        if len(own) > 1
        else frozenset()
        for own in variables
    ]
    named = {_term_called(spec, str(word)) for word in search.keep}
    forced = frozenset(named.union(*(margins[term] for term in named)))
    _refuse_beyond_limits(spec, search, len(spec.terms) - len(forced), 0)
    full = optimum_among(training)  # never of least norm, which has no coordinates to search in
    _refuse_beyond_limits(spec, search, 0, len(full.design.columns))
    if full.df < 1 and (search.method != "forward" or search.criterion != "cv"):
        raise DataError(
            "With no more rows than coefficients, the largest models fit exactly, which misleads "
            f"AIC and BIC. Use {option('method', 'forward')} with {option('criterion', 'cv')}."
        )
    candidates = Candidates.of(full.solution, full.design.term_of, margins, forced, full.counts.n)
    return full, candidates, list(worthwhile(_METHODS[search.method](candidates)))


def _refuse_beyond_limits(spec: Spec, search: Search, terms: int, columns: int) -> None:
    if search.method == "best" and (terms > MOST_FOR_BEST or columns > MOST_COLUMNS_FOR_BEST):
        raise OptionError(
            f"The best subset can be found among at most {MOST_FOR_BEST} terms, with "
            f"{MOST_COLUMNS_FOR_BEST} columns in all. Use {option('method', 'forward')}."
        )
    if max(terms, columns) > MOST_FOR_STEPWISE:
        raise OptionError(
            f"A stepwise search takes at most {MOST_FOR_STEPWISE:,} columns. Fit a lasso instead."
        )
    if spec.factors and not spec.intercept:
        raise FormulaError(
            "With no intercept, dropping one factor changes the meaning of the others. Keep it."
        )


def _term_called(spec: Spec, word: str) -> int:
    def key(label: str) -> list[str]:
        return sorted("".join(label.replace("`", "").split()).split(":"))

    labels = [*map(spec.label, spec.terms)]
    for term, label in enumerate(labels):
        if key(label) == key(word):
            return term
    raise FormulaError(
        f"There is no term {quote(word)} to keep. {suggestion(word, labels, 'terms')}"
    )


def _errors(
    training: TrainingSet, search: Search, whole: Candidates, subsets: Sequence[Subset]
) -> Floats:
    """Each size's cross-validated error, with each fold's terms chosen without its rows."""
    assert training.data.split
    design = training.reduction().design
    sizes, squares, weight = [each.size for each in subsets], np.zeros(len(subsets)), 0.0
    for held, others in training.data.split.holdout.turns(training.folds).items():
        if not (scored := training.subset([held]).reduction()).counts.rows:
            continue
        fold, candidates, own = _searched(training.subset(others), search)
        # A factor counts with all its levels, though the fold may lack some.
        lacking = [len(a) - len(b) for a, b in zip(whole.slopes, candidates.slopes, strict=True)]
        counted = np.array([each.size + sum(lacking[t] for t in each.terms) for each in own])
        nearest = [np.flatnonzero(counted <= size).max(initial=0) for size in sizes]
        vectors = _residuals(fold, [candidates.coefficients(each) for each in own])[nearest]
        moments, places = scored.moments_in(design), fold.design.places_in(design)
        wide, centre = np.zeros((len(sizes), design.width)), np.zeros(design.width)
        columns = slice(None) if places is None else places
        wide[:, columns], centre[columns] = vectors, fold.solution.centre
        squares += moments.squares(wide, centre)
        weight += moments.weight
    return squares / weight


def _residuals(full: Estimate, slopes: Sequence[Floats]) -> Floats:
    """`Solution.residual` for each model's slopes."""
    assert full.moments
    solution, vectors = full.solution, np.zeros((len(slopes), full.design.width))
    vectors[:, solution.columns[int(solution.intercept) :]] = np.negative(slopes)
    vectors[:, TARGET] = 1
    if solution.intercept:
        vectors[:, 0] = -vectors @ full.moments.gram[0] / full.weight
    return vectors


def _reduced(spec: Spec, kept: Collection[int]) -> Spec:
    """With only these terms, and still the same rows."""
    terms = [spec.terms[term] for term in sorted(kept)]
    offsets = [i for i, variable in enumerate(spec.variables) if variable.role == "offset"]
    live = sorted({0, *offsets, *(i for term in terms for i in term.variables)})
    # A factor's label leaves out its other arguments, which the formula must keep.
    calls = (node for node in walk(parse(spec.formula)) if node.op == "call" and node.args)
    whole = {text(call._replace(args=call.args[:1])): text(call) for call in calls}

    def written(i: int) -> str:
        variable = spec.variables[i]
        if variable.label in spec.kinds:
            return backticked(variable.label)
        return whole.get(variable.label, variable.label)

    parts = [term.variables for term in terms if term.variables[0] not in spec.flags]
    parts += [(i,) for i in offsets]
    right = " + ".join(":".join(map(written, part)) for part in parts) or "1"
    flags = zip(spec.flags, spec.flagged.items(), strict=True)
    return replace(
        spec,
        formula=f"{written(0)} ~ {right}{'' if spec.intercept else ' - 1'}",
        variables=tuple(spec.variables[i] for i in live),
        terms=tuple(Term(*(tuple(map(live.index, part)) for part in term)) for term in terms),
        complete=spec.required,
        flagged=dict(flagged for i, flagged in flags if i in live),
        offered=spec.predictors,
    )
