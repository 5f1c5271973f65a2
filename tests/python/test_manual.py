"""The notebook among the samples, and the Python of the manual."""

import doctest
from pathlib import Path

import nbclient
import nbformat

ROOT = Path(__file__).parents[2]


def test_the_notebook():
    notebook = nbformat.read(ROOT / "samples/notebook/outages.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120).execute()
    [_], [timeline], [pages], [why] = (
        cell.outputs for cell in notebook.cells if cell.cell_type == "code"
    )
    assert "<iframe" in timeline.data["text/html"]
    assert "10:08:00+00:00 2026-03-02 10:09:00+00:00   db" in pages.data["text/plain"]
    assert "maintenance:1" in why.data["text/plain"]


def test_the_manual():
    text = (ROOT / "docs/python.md").read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert (failed, tried > 10) == (0, True)
