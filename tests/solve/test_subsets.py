"""The searches among terms, against fitting every candidate."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import digits

from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.solve.best_subset import best_subsets
from leastwise.solve.closed import solve
from leastwise.solve.solution import Problem
from leastwise.solve.subsets import Candidates, backward, forward


def problem(seed, widths, margins=None, forced=(), aliased=False):
    """The candidates, and a function that gives the RSS of any terms."""
    rng, count = np.random.default_rng(seed), sum(widths)
    X = rng.normal(size=(60, count)) + rng.normal(size=(60, 1)) * rng.normal(size=count)
    if aliased:
        X[:, -1] = X[:, 0] - X[:, 1]
    y = X @ (rng.normal(size=count) * rng.integers(0, 2, count)) + rng.normal(size=60)
    moments, term_of = Moments.of(Block([y, X], 60)), np.repeat(range(len(widths)), widths)
    columns, plain = np.delete(np.arange(count + 2), 1), np.zeros(count + 2, bool)
    solution = solve(moments, Problem(columns, moments.sizes * 1e-15, plain, 60)).solution
    margins = margins or [frozenset()] * len(widths)

    def rss(terms):
        design = np.column_stack([np.ones(60), X[:, np.isin(term_of, list(terms))]])
        return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)

    return Candidates.of(solution, np.append(-1, term_of), margins, frozenset(forced), 60), rss


@given(
    seed=st.integers(0, 10**6),
    widths=st.lists(st.sampled_from([1, 1, 1, 2, 4]), min_size=4, max_size=8),
    crossed=st.booleans(),
    forced=st.sampled_from([(), (2,)]),
)
def test_best_subsets_are_those_of_an_exhaustive_search(seed, widths, crossed, forced):
    terms = range(len(widths))
    margins = [frozenset({0, 1} if crossed and term == terms[-1] else ()) for term in terms]
    candidates, rss = problem(seed, widths, margins, forced)
    allowed = [
        (sum(widths[t] for t in own), rss(own), frozenset(own))
        for count in range(len(widths) + 1)
        for own in combinations(terms, count)
        if set(forced) <= set(own) and all(margins[t] <= set(own) for t in own)
    ]
    want = []
    for size, error, own in sorted(allowed, key=lambda each: each[:2]):
        want += [(own, size, error)] * bool(not want or error < want[-1][2])
    got = best_subsets(candidates)
    assert [each[:2] for each in got] == [each[:2] for each in want]
    assert digits([each.rss for each in got], [each[2] for each in want]) >= 10


@pytest.mark.parametrize("seed", range(8))
def test_an_aliased_column_may_still_be_the_best(seed):
    candidates, rss = problem(seed, [1] * 5, aliased=True)
    got = best_subsets(candidates)
    want = [min(map(rss, combinations(range(5), size))) for size in range(5)]
    assert digits([min(e.rss for e in got if e.size == size) for size in range(5)], want) >= 9


@pytest.mark.parametrize("seed", range(5))
def test_each_step_is_the_best_one(seed):
    candidates, rss = problem(seed, [1] * 9)
    up, down = forward(candidates), backward(candidates)
    for size in range(9):
        added = (up[size].terms | {term} for term in set(range(9)) - up[size].terms)
        dropped = (down[size + 1].terms - {term} for term in down[size + 1].terms)
        assert (up[size + 1].terms, down[size].terms) == (
            min(added, key=rss),
            min(dropped, key=rss),
        )
    assert digits([each.rss for each in up + down], [rss(each.terms) for each in up + down]) >= 10
