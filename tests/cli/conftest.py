import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cli.samples import HEADER, reversal, reversing
from tosa_verify.cli.app import invoke


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # commands set thread counts
    os.environ.pop("GITHUB_WORKSPACE", None)
    Path("right.py").write_text(HEADER + reversal("mine/right", 4))
    Path("wrong.py").write_text(HEADER + reversal("mine/wrong", 1))
    Path("before.mlir").write_text(reversing(0))
    Path("after.mlir").write_text(reversing(1))


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        status = invoke([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
