import pytest

import tosa_verify
from tests.tflite.networks import saved
from tosa_verify.checking.tflite.files import run_converter
from tosa_verify.tflite.writer import model_bytes


@pytest.fixture(scope="session")
def converter(tool):
    return tool("tosa-converter-for-tflite")


@pytest.fixture(scope="session")
def convert(converter):
    """The TOSA of a model, as text."""
    return lambda model: run_converter(converter, model_bytes(model), 60).output


@pytest.fixture
def check(tmp_path):
    def checked(model, text, **options):
        (tmp_path / "model.mlir").write_text(text)
        return tosa_verify.check(saved(model, tmp_path), tmp_path / "model.mlir", **options)[0]

    return checked
