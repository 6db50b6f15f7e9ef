"""Text becomes a tree, or an error of our own."""

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.formula.grammar import parse
from leastwise.formula.syntax import text


@pytest.mark.parametrize(
    ("typed", "bracketed"),
    [
        ("a + b * c : d ^ 2", "a + (b * (c:(d^2)))"),
        ("-a ** -b", "-(a^(-b))"),
        ("a / b / c", "(a / b) / c"),
        ("!a > 1 && b || c", "((!(a > 1)) & b) | c"),
        ("ns(x, knots=[1, -2])", "ns(x, knots=c(1, -2))"),
    ],
)
def test_operators_bind_as_in_r(typed, bracketed):
    assert parse(typed) == parse(bracketed) == parse(text(parse(typed)))


def test_a_syntax_error_points_at_its_place():
    with pytest.raises(lw.FormulaError, match=r"position 7(.|\n)*\n {8}\^"):
        parse("y ~ a b")


WORDS = [
    "area",
    "zone",
    "open",
    "sales",
    "`age`",
    ".",
    "0",
    "1",
    "2",
    "-3.5",
    "'west'",
    "TRUE",
    "pi",
    "Inf",
]
CALLS = ["log", "I", "C", "poly", "scale", "sqrt", "exp", ""]
CALLS += [
    "ns",
    "bs",
    "cut",
    "c",
    "ifelse",
    "pmax",
    "round",
    "offset",
    "is.na",
    "month",
    "date",
    "relevel",
]
SIGNS = [
    "+",
    "+",
    "-",
    "*",
    ":",
    "/",
    "^",
    "|",
    "&",
    ">",
    "==",
    ",",
    ", ref=",
    ", raw=",
    ",",
    ", min_rows=",
]
expressions = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(SIGNS), inner)
        | st.builds("{}({})".format, st.sampled_from(CALLS), inner)
        | st.builds("{}{}".format, st.sampled_from("-!"), inner)
    ),
    max_leaves=6,
)
SMALL = support.shops(40)[["area", "zone", "open", "sales", "age"]]
SMALL = SMALL.assign(age=SMALL.age.mask(SMALL.index < 3))


@settings(max_examples=600)
@given(
    left=st.just("sales") | expressions,
    right=expressions | st.text("area+~()`'\\\0é:^1 ", max_size=12),
    where=st.none() | st.none() | expressions,
    missing=st.sampled_from(["drop", "fill"]),
)
def test_any_text_gives_a_fit_or_our_own_error(left, right, where, missing):
    try:
        fit = lw.fit(SMALL, f"{left} ~ {right}", where=where, missing=missing)
    except lw.LeastwiseError as error:
        assert "\0" not in str(error)
    else:
        assert len(fit.terms) == len(fit.to_dict()["coefficients"])
        assert parse(text(parse(fit.formula))) == parse(fit.formula)
