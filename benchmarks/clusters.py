"""CR2 beside estimatr and beside our own CR1. It takes the Rscript on the path."""

import shutil

import numpy as np
from measure import SelfTimed, case
from peers import M, arrays, ours, pandas_frame, right_side

GROUP = "CR2, 1M × 10"


def clustered(clusters, more="", rows=M):
    (X, y), rng = arrays(rows, 10), np.random.default_rng(1)
    counts = {"g": clusters, "year": 30, "town": 500}
    factors = {name: rng.integers(0, count, rows) for name, count in counts.items()}
    return pandas_frame(X, y + np.sin(factors["g"]), **factors), f"y ~ {right_side(X)}{more}"


def with_df(frame, formula, **options):
    from leastwise import fit

    return lambda: fit(frame, formula, cluster="g", **options).p


class Estimatr(SelfTimed):
    """Its time grows with the cube of a cluster's size, and in proportion to their number. All
    1,000 take many minutes, so it is given the first 4, and its time is multiplied up."""

    def __init__(self, frame, formula):
        few = frame[frame.g < 4]
        few.to_numpy(float).T.tofile("clusters.bin")
        script = f"""
            d <- as.data.frame(matrix(readBin("clusters.bin", "double", {few.size}), {len(few)}))
            names(d) <- strsplit("{" ".join(few.columns)}", " ")[[1]]
            library(estimatr)
            cat(250 * system.time(lm_robust({formula}, d, clusters = g))[["elapsed"]])
        """
        super().__init__("Rscript", "-e", script)


@case(GROUP, "1,000 clusters")
def beside_estimatr():
    frame, formula = clustered(1000)
    peer = [("estimatr, 250 × its time on 4", Estimatr(frame, formula), 20)]
    cr1 = "our CR1", ours(frame, formula, cluster="g", se="CR1"), None
    return with_df(frame, formula), cr1, *(peer if shutil.which("Rscript") else [])


@case(GROUP, "10,000 clusters", 10_000, "", 0.5)
@case(GROUP, "10,000 clusters, with them and 30 years absorbed", 10_000, " | g + year", 0.5)
@case(GROUP, "200,000 clusters and a factor of 500 levels", 200_000, " + C(town)", None)
@case(GROUP, "a million clusters, on 2M rows", M, "", None, 2 * M)
def beside_cr1(clusters, more, target, rows=M):
    frame, formula = clustered(clusters, more, rows)
    return with_df(frame, formula), ("our CR1", with_df(frame, formula, se="CR1"), target)
