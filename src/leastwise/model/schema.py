"""The saved form of a model, key by key. The code's own names may change; these keys may not.

A change here needs a new format: see `migrations`.
"""

from typing import Any, Literal

from leastwise.design.cells import CellSums
from leastwise.design.counts import Counts
from leastwise.design.layout import Design
from leastwise.design.spec import Spec, Term
from leastwise.formula.syntax import Node
from leastwise.infer.covariance import Covariance
from leastwise.infer.leverage import Spectra
from leastwise.infer.quality import Score
from leastwise.infer.satterthwaite import Pool, Satterthwaite
from leastwise.model.codecs import ARRAY, FLOAT, INT, Codec, Renamed, keyed, many, maybe, record
from leastwise.model.record import Margins, Model, Penalised
from leastwise.model.selection import Selection
from leastwise.moments.moments import Moments
from leastwise.options.holdout import Holdout
from leastwise.options.methods import ElasticNet, GradientDescent
from leastwise.options.reading import Reading
from leastwise.options.search import Search
from leastwise.read.source import Kind
from leastwise.solve.absorb import Absorbed, Effects
from leastwise.solve.descent import Descent
from leastwise.solve.penalty import Path
from leastwise.solve.solution import Solution, Whitening
from leastwise.transforms.base import Variable


def _write_node(node: Node) -> list[Any]:
    return [node.op, [*map(_write_node, node.args)], node.value]


def read_node(saved: list[Any]) -> Node:
    op, args, value = saved
    return Node(op, tuple(map(read_node, args)), float(value) if op == "number" else value)


NODE = Codec(_write_node, read_node)
WORDS = tuple[str, ...]
MARK = Literal[".", ","] | None

KIND = record(
    Kind,
    type=Literal["number", "date", "text", "boolean", "empty"],
    order=WORDS,
    decimal=MARK,
    day_first=bool | None,
    unit=str | None,
    zone=str | None,
    exact=bool,
)
VARIABLE = record(
    Variable,
    label=str,
    value=Renamed("node", NODE),
    role=Literal["number", "factor", "basis", "offset"],
    width=INT,
    baseline=str | None,
    missing_level=bool,
    min_rows=INT,
    sorts_periods=bool,
)
SPEC = record(
    Spec,
    formula=str,
    variables=many(VARIABLE),
    terms=many(record(Term, variables=many(INT), full=many(INT))),
    intercept=bool,
    kinds=keyed(str, KIND),
    absorbed=many(VARIABLE),
    where=maybe(NODE),
    weights=str | None,
    frequency=str | None,
    cluster=WORDS,
    time=str | None,
    complete=WORDS,
    offered=WORDS,
    learned=dict[str, tuple[float | str, ...]],
    fills=maybe(keyed(str, FLOAT)),
    flagged=keyed(str, INT),
)
COUNTS = record(
    Counts,
    rows=INT,
    n=FLOAT,
    log_weights=FLOAT,
    excluded=INT,
    dropped=INT,
    missing=keyed(str, INT),
    ranges=ARRAY,
    rounding=maybe(ARRAY),
    by_level=keyed(int, record(CellSums, levels=many(ARRAY), cells=ARRAY, sums=ARRAY)),
)
SOLUTION = record(
    Solution,
    columns=ARRAY,
    centre=ARRAY,
    coef=ARRAY,
    residual=ARRAY,
    rss=FLOAT,
    explained=FLOAT,
    nulls=ARRAY,
    slack=ARRAY,
    whitening=maybe(record(Whitening, rows=ARRAY, intercept=ARRAY, target=ARRAY)),
)
MOMENTS = record(
    Moments,
    gram=ARRAY,
    centre=ARRAY,
    noise=ARRAY,
    ranges=ARRAY,
    low=maybe(ARRAY),
    coarseness=maybe(ARRAY),
)
EFFECTS = record(
    Effects,
    levels=ARRAY,
    weights=ARRAY,
    table=ARRAY,
    component=ARRAY,
    parts=many(ARRAY),
    rows=maybe(ARRAY),
    drift=maybe(ARRAY),
)
ABSORBED = record(
    Absorbed,
    factors=many(EFFECTS),
    centre=ARRAY,
    total=FLOAT,
    redundant=INT,
    is_rank_exact=bool,
)
DESCENT = record(
    Descent,
    settings=record(
        GradientDescent, rate=maybe(FLOAT), epochs=maybe(INT), start=maybe(many(FLOAT))
    ),
    epochs=ARRAY,
    weights=ARRAY,
    train_mse=ARRAY,
    gap=FLOAT,
)
PENALISED = record(
    Penalised,
    penalty=record(ElasticNet, alpha=FLOAT, l1_ratio=FLOAT),
    path=maybe(record(Path, alphas=ARRAY, coefs=ARRAY, mse=ARRAY)),
    search=maybe(record(ElasticNet, l1_ratio=FLOAT, alphas=maybe(many(FLOAT)), rule=str)),
)
SATTERTHWAITE = record(
    Satterthwaite,
    clusters=record(Spectra, values=ARRAY, vectors=ARRAY, sums=ARRAY),
    power=FLOAT,
    row_variance=Renamed("own", FLOAT),
    cluster_variance=Renamed("shared", FLOAT),
    pool=maybe(record(Pool, meat=ARRAY, weighted=ARRAY, directions=FLOAT)),
)
SELECTION = record(
    Selection,
    search=record(Search, method=str, criterion=str, keep=WORDS),
    terms=WORDS,
    members=ARRAY,
    sizes=ARRAY,
    rss=ARRAY,
    n=FLOAT,
    intercept=bool,
    total=FLOAT,
    variance=FLOAT,
    cv_mse=maybe(ARRAY),
)
COVARIANCE = record(
    Covariance,
    kind=str,
    df=FLOAT,
    variance=FLOAT,
    meat=maybe(ARRAY),
    clusters=many(INT),
    lags=maybe(INT),
    chose_lags=bool,
    periods=maybe(INT),
    decided=maybe(ARRAY),
    satterthwaite=many(SATTERTHWAITE),
)
SCORE = record(
    Score,
    n=FLOAT,
    weight=FLOAT,
    squared=FLOAT,
    absolute=FLOAT,
    mean=FLOAT,
    spread=FLOAT,
    left_out=INT,
    dropped=INT,
    excluded=INT,
)
READING = record(
    Reading,
    na=WORDS,
    all_rows=bool,
    sheet=str | None,
    header=bool,
    encoding=str | None,
    decimal=MARK,
    day_first=bool | None,
    fold_case=bool | None,
)
HOLDOUT = record(
    Holdout,
    test=FLOAT,
    folds=INT,
    seed=INT,
    shuffle=bool,
    in_time=bool,
    by_period=bool,
    leaves_one_out=bool,
)
MODEL = record(
    Model,
    design=record(Design, spec=SPEC, levels=keyed(int, ARRAY)),
    counts=COUNTS,
    solution=SOLUTION,
    weight=FLOAT,
    moments=maybe(MOMENTS),
    absorbed=maybe(ABSORBED),
    descent=maybe(DESCENT),
    penalised=maybe(PENALISED),
    positive=bool,
    margins=maybe(record(Margins, means=ARRAY, spreads=ARRAY)),
    wide_rank=maybe(INT),
    selection=maybe(SELECTION),
    centred_total=maybe(FLOAT),
    covariance=maybe(COVARIANCE),
    smearing=maybe(FLOAT),
    train=maybe(SCORE),
    test=maybe(SCORE),
    test_history=maybe(ARRAY),
    folds=many(SCORE),
    reading=READING,
    holdout=HOLDOUT,
    scale=str,
    notes=Renamed("saved_notes", WORDS),
)
