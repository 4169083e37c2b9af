"""Every notebook runs top to bottom in an empty folder, with no key, and is kept without outputs."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parent.parent.glob("notebooks/*.ipynb"))

each_notebook = pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebooks_are_found():
    assert "quickstart" in [file.stem for file in NOTEBOOKS]


@each_notebook
def test_it_is_valid_and_has_no_outputs(file):
    notebook = nbformat.read(file, as_version=4)
    nbformat.validate(notebook)
    assert outputs(notebook) == []


@each_notebook
def test_it_runs(file, tmp_path):
    notebook = nbformat.read(file, as_version=4)
    keyless = {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")}
    client = NotebookClient(notebook, kernel_name="python3", timeout=240, resources={"metadata": {"path": tmp_path}})
    client.execute(env={**keyless, "LANGSMITH_TRACING": "false", "ANONYMIZED_TELEMETRY": "False"})
    assert outputs(notebook)
