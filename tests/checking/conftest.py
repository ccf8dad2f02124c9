import itertools

import pytest

from tosa_verify import check


@pytest.fixture
def file(tmp_path):
    numbers = itertools.count()

    def write(text):
        path = tmp_path / f"{next(numbers)}.mlir"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def checked(file):
    """The one result of checking two texts."""

    def run(before, after, **options):
        (result,) = check(file(before), file(after), jobs=1, **options)
        return result

    return run
