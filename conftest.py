"""Pictures are drawn off screen, and files are written to a folder of the test's own."""

import matplotlib as mpl
import pytest

mpl.use("Agg")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder to work in."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
