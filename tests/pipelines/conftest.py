import sys

import pytest

from emb3dm.cli import run
from pipelines.__main__ import app
from tests.helpers import ROOT


@pytest.fixture
def pipelines(monkeypatch, capsys):
    """Run `python -m pipelines` in this process, and return its exit status or message, and its output."""
    monkeypatch.chdir(ROOT)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["pipelines", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            run(app)
        return exit.value.code, capsys.readouterr().out

    return call
