"""Absorbed effects beside fixest and pyfixest. LEASTWISE_RSCRIPT names an R that has fixest."""

import os

import numpy as np
import peers
from measure import SelfTimed, case
from peers import M, arrays, ours, pandas_frame, right_side

GROUP = "Panels, 1M × 10, with CR1 errors"
RSCRIPT = os.environ.get("LEASTWISE_RSCRIPT")


def fixest(formula, frame, cluster):
    """Its second fit in a new process, on all the cores."""
    frame.to_numpy(float).T.tofile("panel.bin")
    script = f"""
        d <- as.data.frame(matrix(readBin("panel.bin", "double", {frame.size}), {len(frame)}))
        names(d) <- strsplit("{" ".join(frame.columns)}", " ")[[1]]
        for (f in grep("^f", names(d))) d[[f]] <- as.integer(d[[f]])
        fit <- function() fixest::feols(
            {formula}, d, cluster = ~{cluster}, nthreads = {os.cpu_count()}, notes = FALSE)
        invisible(fit())
        cat(system.time(fit())[["elapsed"]])
    """
    return "fixest", SelfTimed(RSCRIPT, "-e", script), 3


@case(GROUP, "factors of 1,000 and 50 levels", (1000, 50))
@case(GROUP, "two factors of 20,000 levels", (20_000, 20_000))
@case(GROUP, "factors of 100,000, 10,000 and 30 levels", (100_000, 10_000, 30))
@case(GROUP, "10,000 firms, and 50 states by 20 years", (10_000, 50, 20), "f0 + f1^f2")
def absorbed(counts, right=None):
    (X, y), rng = arrays(M, 10), np.random.default_rng(1)
    factors = {f"f{i}": rng.integers(0, count, M) for i, count in enumerate(counts)}
    frame = pandas_frame(X, y + sum(map(np.sin, factors.values())), **factors)
    formula = f"y ~ {right_side(X)} | {right or ' + '.join(factors)}"
    return (
        ours(frame, formula, cluster="f0", se="CR1"),
        peers.pyfixest(formula, frame, 4, vcov={"CRV1": "f0"}),
        *([fixest(formula, frame, "f0")] if RSCRIPT else []),
    )
