"""The manual's examples run as written, and its links lead somewhere."""

import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest

import leastwise as lw
from leastwise.sklearn import Regressor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```(python|sh)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, command, tmp_path, monkeypatch, capsys):
    """A text block right after an example is what it prints, with ... for lines left out."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("plotly.io.show", lambda *figure, **options: None)
    names = {}
    for language, code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        printed = capsys.readouterr().out
        for line in re.findall(r"^leastwise (.*)", code, re.M):
            done = command(*shlex.split(line, comments=True))
            assert done.code == 0, (line, done.err)
            printed += done.out
        if shown and ".venv" not in code:  # the next test runs that one
            pattern = "(?:.*\n)*?".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))
            assert re.fullmatch(pattern, printed), printed


def test_the_readme_shows_real_output(command, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    readme = PAGES[0].read_text("utf-8")
    calls = re.findall(r"\.venv/bin/leastwise ([^&\n]*)", readme)
    assert len(calls) == 2
    assert all(command(*shlex.split(call)).out in readme for call in calls)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def public_calls():
    found = {name: getattr(lw, name) for name in lw.__all__} | {"Regressor": Regressor}
    for owner in (lw.Fit, lw.Fits, lw.Comparison, lw.Rolling):
        del found[owner.__name__]  # users are handed these, and never call them
        own = {name: each for name, each in vars(owner).items() if inspect.isfunction(each)}
        found |= {each.__qualname__: each for name, each in own.items() if name[0] != "_"}
    return {name: each for name, each in found.items() if not name.endswith(("Error", "Warning"))}


@pytest.mark.parametrize("name", public_calls())
def test_every_public_call_has_an_example_that_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = public_calls()[name].__doc__
    test = doctest.DocTestParser().get_doctest(text, {"lw": lw}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(test)
    assert tried and not failed
