"""How a model does on new rows whose target is known."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, to_host
from leastwise.design.encode import Encoder
from leastwise.design.select import Sample
from leastwise.design.target import outcome
from leastwise.errors import DataError, warn
from leastwise.estimate.scores import scored_rows
from leastwise.infer.quality import Score
from leastwise.options.reading import Reading
from leastwise.passes.arrange import refuse_subtotals
from leastwise.passes.base import Pass, Used
from leastwise.passes.new_rows import new_dataset
from leastwise.predict.predictor import Predictor
from leastwise.read.source import Source


def score(predictor: Predictor, source: Source, reading: Reading) -> dict[str, Any]:
    model = predictor.model
    # New rows are weighted if they have the weights' column.
    lacking: dict[str, Any] = {
        role: None
        for role in ("weights", "frequency")
        if getattr(model.spec, role) not in source.names
    }
    spec = replace(model.spec, cluster=(), time=None, complete=(), **lacking)
    data = new_dataset(source, replace(model.design, spec=spec), reading)
    refuse_subtotals(data)
    target = outcome(spec.target)[0] if predictor.scale == "target" else spec.target.node

    def work(sample: Sample) -> tuple[Score, Floats]:
        found, sample = scored_rows(model, predictor.scale, sample)
        if not sample.batch.size:
            return found, np.zeros(3)
        columns = predictor.columns(predictor.forecast(sample.batch))
        actual = to_host(Encoder(spec, sample.batch).evaluate.plain(target))
        errors, copies = columns["prediction"] - actual, sample.frequency
        held = (columns["low"] <= actual) & (actual <= columns["high"])
        counts = (
            rows.sum() if copies is None else rows @ copies
            for rows in (held, ~np.isnan(columns["low"]))
        )
        return found, np.array([np.average(errors, weights=sample.weights) * found.weight, *counts])

    view = Used(spec, even_if_empty=True, width=model.design.width)
    found, (error, held, stated) = data.run(Pass(work, view)) or (Score(), np.zeros(3))
    if not found.n:
        raise DataError(f"No row can be scored: {found.why_no_rows}.")
    for note in source.notes:
        warn(note)
    return found.metrics() | {
        "bias": float(error / found.weight),
        "coverage": float(held / stated) if stated else math.nan,
        "rows_dropped": found.dropped,
        "rows_unknown": found.left_out,
        "rows_excluded": found.excluded,
    }
