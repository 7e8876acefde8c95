import inspect

import chores
import pytest

CHORES = [
    name for name, each in inspect.getmembers(chores, inspect.isfunction) if each.__module__ == "chores"
]


@pytest.mark.parametrize("name", CHORES)
def test_chore(name):
    assert getattr(chores, name)(30, 999) == 31
