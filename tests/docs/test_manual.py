"""The manual's code runs, prints what the manual shows, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CODE_AND_OUTPUT = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def _leave_nothing_behind(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@each([page for page in PAGES if CODE_AND_OUTPUT.search(read(page))])
def test_code_runs_and_prints_what_is_shown(page, capsys):
    text, namespace = read(page), {"__name__": "__main__"}
    for block in CODE_AND_OUTPUT.finditer(text):
        # Padded, so that a traceback points at the page's own line.
        code = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(code, page, "exec"), namespace)
        printed = " ".join(capsys.readouterr().out.split())
        for excerpt in (block[2] or "").split("..."):
            assert " ".join(excerpt.split()) in printed


@each(PAGES)
def test_links(page):
    prose = FENCED.sub("", read(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_links_every_page():
    names = [f"docs/{page.name}" for page in ROOT.glob("docs/*.md")]
    assert [name for name in names if f"]({name})" not in read(ROOT / "README.md")] == []


def test_the_example_prunes_and_predicts_well(capsys):
    example = runpy.run_path(str(ROOT / "docs/examples/penguins.py"))
    assert 3 <= example["model"].get_n_leaves() < example["whole"].get_n_leaves()
    assert example["right"].mean() > 0.9
    assert "Gentoo" in capsys.readouterr().out
