import functools
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import taxes
from shop import cached, sizes
from shop.stock import shelves, staff

DATA = Path(__file__).parent / "data"
EXPECTED = {"s": 1, "m": 2, "l": 3, "xl": 4}
twice = pytest.mark.parametrize("turn", ["first", "again"])


@twice
def test_rate(turn):
    assert (cached.rate("far"), cached.rate("near")) == (13, 11)


@twice
def test_zones(turn):
    assert cached.zones() == ["near", "far"]


@twice
def test_fee(turn):
    assert cached.fee("card") == 8


@twice
def test_catalogue(turn):
    assert cached.CATALOGUE.index() == {"tea": 4}


@twice
def test_stock(stock, turn):
    assert stock == {"tea": 5, "jam": 2}


@pytest.fixture(scope="module")
def team():
    return staff()


@twice
def test_team(team, turn):
    assert team == ["ann", "bob"]


class TestShelves:
    @classmethod
    def setup_class(cls):
        cls.shelves = shelves()

    @twice
    def test_shelves(self, turn):
        assert self.shelves == [0, 1, 2]


@pytest.mark.parametrize(("name", "size"), [*sizes.SIZES, *sizes.LARGE.items(), *sizes.extra_sizes()])
def test_size(name, size):
    assert EXPECTED[name] == size


def test_tool():
    assert subprocess.check_output([sys.executable, "-S", "-m", "shop.tool", "you"]).strip() == b"hello you"


def test_tool_through_a_shell():
    assert os.system(f'"{sys.executable}" -S -m shop.tool you | grep -qx "hello you"') == 0


@functools.cache
def prices():
    return json.loads((DATA / "prices.json").read_text())


@twice
def test_prices(turn):
    assert prices() == {"tea": 4}


def test_receipt(currency):
    assert (DATA / "receipt.txt").read_text().format(currency) == "Total in EUR\n"


def test_taxes():
    warnings.warn("the rate is provisional", stacklevel=1)
    assert taxes.RATE == 1
