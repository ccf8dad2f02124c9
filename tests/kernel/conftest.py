import pytest

from tests.kernel.steps import plain_context


@pytest.fixture
def context():
    return plain_context()
