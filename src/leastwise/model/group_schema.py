"""The saved form of a model for each group. It shares the number of the format with `schema`."""

from leastwise.design.group_reduction import GroupReduction, GroupSums
from leastwise.design.groups import Groups
from leastwise.design.layout import Design
from leastwise.model.codecs import ARRAY, INT, Renamed, codec, keyed, many, maybe, record
from leastwise.model.groups import GroupModels
from leastwise.model.schema import MODEL, READING, SPEC, WORDS
from leastwise.moments.stack import Stack

STACK = record(Stack, sums=ARRAY, centre=ARRAY, noise=ARRAY)
SUMS = record(
    GroupSums,
    design=record(Design, spec=SPEC, levels=keyed(int, ARRAY)),
    stack=STACK,
    ranges=ARRAY,
    present=keyed(int, ARRAY),
    rounding=ARRAY,
)
REDUCTION = record(
    GroupReduction,
    groups=record(Groups, levels=many(ARRAY), cells=ARRAY),
    tallies=keyed(str, ARRAY),
    missing=keyed(str, ARRAY),
    sums=maybe(SUMS),
    unlabelled=INT,
)
GROUP_MODELS = record(
    GroupModels,
    spec=SPEC,
    by=WORDS,
    types=WORDS,
    reduction=REDUCTION,
    se_kind=str,
    reading=READING,
    scale=str,
    notes=Renamed("remarks", WORDS),
    refined=ARRAY,
    twofold=maybe(STACK),
    meat=maybe(ARRAY),
    smearing=maybe(ARRAY),
    alone=keyed(int, MODEL),
    failures=keyed(int, codec(str)),
)
