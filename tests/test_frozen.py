"""`@frozen` behaves as the frozen dataclass that it stands for."""

import copy
import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from tosa_verify.frozen import frozen


@frozen
class Point:
    x: int
    y: int = 0
    label: str = field(default="", compare=False, repr=False)


@frozen
class Size:
    x: int
    y: int = 0


def test_it_compares_hashes_and_prints_by_its_fields():
    assert Point(1, 2, "a") == Point(1, 2, "b") != Point(1, 3)
    assert Point(1, 2) != Size(1, 2) and Point(1, 2) != (1, 2)
    assert len({Point(1, 2, "a"), Point(1, 2, "b"), Point(2, 1)}) == 2
    assert repr(Point(1, 2, "a")) == "Point(x=1, y=2)"


def test_it_cannot_be_changed_but_can_be_copied():
    point = Point(1)
    for change in (lambda: setattr(point, "y", 5), lambda: delattr(point, "x")):
        with pytest.raises(FrozenInstanceError):
            change()
    assert pickle.loads(pickle.dumps(point)) == copy.deepcopy(point) == point == Point(1, 0)
    assert replace(point, y=5) == Point(1, 5)
