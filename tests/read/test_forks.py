import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, sys, polars as pl
{before}
if os.fork():
    sys.exit(os.wait()[1] != 0)
import leastwise as lw, leastwise.read.forks
leastwise.read.forks._PATIENCE = {patience}
try:
    print(lw.fit(sys.argv[1], "y ~ x").n, flush=True)
except lw.LeastwiseError as error:
    print(error, flush=True)
os._exit(0)
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="not Linux")
@pytest.mark.parametrize(
    ("before", "patience", "says"),
    [
        ("", 50, "3"),
        ("pl.read_csv(sys.argv[1]).group_by('x').len()", 0.2, "spawn"),
        ("pl.scan_csv(sys.argv[1]).collect()", 0.2, "spawn"),
    ],
)
def test_a_fork_is_refused_only_after_the_users_own_query(save, before, patience, says):
    script = SCRIPT.format(before=before, patience=patience)
    command = [sys.executable, "-c", script, save("x,y\n1,2\n2,3\n3,5\n")]
    assert says in subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
