import re
import shlex
import shutil
from pathlib import Path

import pytest

import leastwise as lw
from leastwise.cli.commands import app

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", app.commands)
def test_it_lists_every_option_and_its_examples_run(name, command, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    lw.fit("houses.csv", "price ~ area").save("model.json")
    text = command(name, "--help").out
    flags = {flag for each in app.commands[name].params for flag in each.opts if flag[:2] == "--"}
    assert flags <= set(re.findall(r"--[\w-]+", text))
    examples = re.findall(r"^  leastwise (.*)", text, re.M)
    assert examples
    for example in examples:
        done = command(*shlex.split(example))
        assert done.code == 0, done.err
