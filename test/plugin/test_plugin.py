from dataclasses import dataclass
from itertools import groupby

import pytest
from whotests_plugin.ordering import shard, shuffle
from whotests_plugin.reporting.values import brief, clip, compare
from whotests_plugin.test_ids import prefixes_of, without_parameters


def test_a_bracket_in_a_file_name_is_no_parameter():
    assert without_parameters("a[1]/t.py::test_x[a::b/c]") == "a[1]/t.py::test_x"


def test_prefixes_go_from_the_test_to_the_workspace():
    test = "a/t.py::C::test_x[1::2/3]"
    assert prefixes_of(test) == [test, "a/t.py::C::test_x", "a/t.py::C", "a/t.py", "a", "."]


TESTS = [f"{file}.py::test_{name}[{case}]" for file in "abc" for name in "xy" for case in (1, 2)]


def test_shards_hold_every_test_once_and_keep_cases_together():
    parts = [shard(TESTS, index, 4, {}) for index in (1, 2, 3, 4)]
    assert sorted(sum(parts, [])) == list(range(len(TESTS)))
    assert all(position ^ 1 in part for part in parts for position in part)


def test_a_slow_test_gets_a_shard_to_itself():
    durations = {"t.py::a": 1, "t.py::b": 9, "t.py::c": 1}
    assert [shard(list(durations), index, 2, durations) for index in (1, 2)] == [[1], [0, 2]]


def test_a_shuffle_depends_on_its_seed_and_keeps_files_together():
    order = shuffle(TESTS, 1)
    assert order == shuffle(TESTS, 1) != shuffle(TESTS, 2)
    assert sorted(order) == list(range(len(TESTS)))
    assert len(list(groupby(TESTS[position][0] for position in order))) == 3


def test_clipping_keeps_both_ends():
    assert (clip("abcdefghij", 7), clip("abcdefg", 7)) == ("abcd…ij", "abcdefg")


@dataclass
class Point:
    x: int
    y: int


@pytest.mark.parametrize(
    ("actual", "expected", "differences"),
    [
        ({"a": [1, 2]}, {"a": [1, 3]}, ["['a'][1]: 2 != 3"]),
        ({"a": 1}, {"b": 2}, ["['a']: unexpected 1", "['b']: missing 2"]),
        ({1, 2}, {2, 3}, ["unexpected {1}", "missing {3}"]),
        ([0, 1, 2], [1, 2], ["[0]: 0 != 1", "length 3 != 2"]),
        (Point(1, 2), Point(1, 3), [".y: 2 != 3"]),
        (1, 2, []),
    ],
)
def test_differences_name_their_place(actual, expected, differences):
    assert compare("==", actual, expected)["differences"] == differences


def test_a_value_that_raises_is_still_shown():
    class Awkward:
        def __eq__(self, *_):
            raise ValueError

        __repr__ = __eq__

    assert "Awkward" in brief(Awkward())
    assert compare("==", [Awkward()], [1])["differences"] == []
