import ast
import datetime
from collections import deque
from decimal import Decimal
from fractions import Fraction
from http import HTTPStatus

import pytest
from whotests_generate.cases.drafts import Draft, choose
from whotests_generate.cases.formatting import WIDTH, lay_out, renamed, requoted
from whotests_generate.cases.names import Names, free_name, snake_case
from whotests_generate.cases.spelling import Speller, Unspellable
from whotests_generate.running.mutants import Mutants
from whotests_generate.writing.imports import import_block


@pytest.fixture
def speller():
    return Speller(Names({}), ["/home/ada"])


@pytest.mark.parametrize(
    "value",
    [
        *(None, -1.5, float("inf"), 'it\'s "so"\n', b"\xff", (1,), set(), {"a": [1, {2}]}, deque([1])),
        *(Decimal("1.10"), Fraction(1, 3), datetime.date(2020, 2, 29), HTTPStatus.OK, range(3)),
    ],
    ids=repr,
)
def test_a_spelled_value_evaluates_to_an_equal_one(speller, value):
    again = eval(speller.argument(value), speller.names.scope)
    assert (type(again), again) == (type(value), value)


@pytest.mark.parametrize("value", [object(), lambda: 1, "/home/ada/x", "at 0x7f00aa11bb22", "x" * 1000])
def test_what_is_local_or_long_is_not_spelled(speller, value):
    with pytest.raises(Unspellable):
        speller.argument(value)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.1 + 0.2, "pytest.approx(0.3)"), ([1 / 3], "pytest.approx([0.33333333])"), (1.7e9, "1700000000.0")],
)
def test_an_expected_float_is_approximate_unless_that_hides_too_much(speller, value, text):
    assert speller.expected(value) == text


def test_strings_get_double_quotes_unless_they_hold_one():
    assert requoted("""f('a', 'say "b"')""") == """f("a", 'say "b"')"""


def test_renaming_leaves_attributes_keywords_and_strings():
    assert renamed("x = f(x, a.x, 'x', x=x)", {"x": "y"}) == "y = f(y, a.x, 'x', x=y)"


@pytest.mark.parametrize("line", [f"assert f(1) == {list(range(60))}", f'text = "{"word " * 50}"'])
def test_a_long_line_is_wrapped_and_means_the_same(line):
    wrapped = lay_out(line)
    assert max(map(len, wrapped.split("\n"))) <= WIDTH
    assert ast.dump(ast.parse(wrapped)) == ast.dump(ast.parse(line))


def test_a_new_name_hides_nothing():
    assert [free_name(name, {"x", "x_"}) for name in ("list", "class", "x", "y")] == [
        "list_",
        "class_",
        "x2",
        "y",
    ]
    assert snake_case("HTTPServerError") == "http_server_error"


def test_imports_are_grouped_as_isort_does():
    statements = [
        "from shop import total",
        "import pytest",
        "from shop import Cart",
        "from decimal import Decimal",
    ]
    expected = "from decimal import Decimal\n\nimport pytest\n\nfrom shop import Cart, total"
    assert import_block(statements, "shop") == expected


def test_only_drafts_that_add_a_line_or_a_kill_are_chosen():
    def draft(name, cost, lines, kills=()):
        return Draft("f", name, "", [], "pinned", "", cost=cost, lines=lines, kills=list(kills))

    drafts = [
        draft("part", 1, [1]),
        draft("whole", 2, [1, 2]),
        draft("old", 3, [9]),
        draft("killer", 4, [1], [7]),
    ]
    assert [each.stem for each in choose(drafts, {1, 2})] == ["whole", "killer"]


def test_a_mutant_is_swapped_in_and_out_again():
    source, module = "def one(): return 1\nLIMIT = 2", {}
    exec(compile(source, "<one>", "exec"), module)
    texts = [(1, "def one(): return 0"), (1, "def one(): return ("), (2, "LIMIT = 3")]
    mutants = Mutants(
        source,
        "<one>",
        [{"id": id, "first": at, "last": at, "text": text} for id, (at, text) in enumerate(texts)],
    )
    assert [mutants.usable(id) for id in range(3)] == [True, False, False]
    with mutants.applied(0):
        assert module["one"]() == 0
    assert module["one"]() == 1
