/** Its tests pass, except `test_spin`, which never ends. */
export const CART = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'shop/__init__.py': '',
  'shop/cart.py': `
    from dataclasses import dataclass

    RATE = 0.1


    @dataclass
    class Item:
        name: str
        price: float
        count: int = 1


    def discount(amount):
        if amount > 20:
            return amount * RATE
        return 0


    class Cart:
        def __init__(self, owner, password=None):
            self.owner = owner
            self.password = password
            self.items = []

        def add(self, name, price, count=1):
            self.items.append(Item(name, price, count))

        def total(self):
            subtotal = 0
            for item in self.items:
                subtotal += item.price * item.count
            off = discount(subtotal)
            return subtotal - off

        def receipt(self):
            total = self.total()
            return {
                "owner": self.owner,
                "lines": [i.name for i in self.items],
                "total": total,
            }


    def spin(n):
        steps = 0
        while n != 0:
            n -= 2
            steps += 1
        return steps
  `,
  'tests/test_cart.py': `
    import pytest
    from shop.cart import *


    @pytest.fixture
    def cart():
        made = Cart("ann", "hunter2secret")
        yield made


    def test_receipt(cart):
        cart.add("tea", 10, 2)
        cart.add("cup", 5)
        cart.add("pot", 5)
        got = cart.receipt()
        assert got == {"owner": "ann", "lines": ["tea", "cup", "pot"], "total": 27}


    @pytest.mark.parametrize("price", [5, 30])
    def test_total(cart, price):
        cart.add("tea", price)
        assert cart.total() == (5 if price == 5 else 27)


    def test_spin():
        assert spin(7) == 3
  `,
};

/** Code that a careless tracer would disturb, or could not follow. */
export const AWKWARD = {
  'lib.py': `
    import asyncio
    import threading
    import time

    looks = []


    class Meta(type):
        def __eq__(cls, other):
            looks.append("meta eq")
            return cls is other

        def __hash__(cls):
            looks.append("meta hash")
            return 1


    class Touchy(metaclass=Meta):
        def __init__(self):
            self.stored = 1

        def __repr__(self):
            looks.append("repr")
            return "touchy"

        def __getattr__(self, name):
            looks.append(name)
            raise AttributeError(name)

        def __len__(self):
            looks.append("len")
            return 0

        @property
        def lazy(self):
            looks.append("lazy")

        @property
        def __class__(self):
            looks.append("class")
            return int

        @property
        def __dict__(self):
            looks.append("dict")
            return {}


    class Rows(list):
        def __iter__(self):
            looks.append("iter")
            return iter(())


    class Point:
        __slots__ = ("x", "y")

        def __init__(self, x):
            self.x = x

        def __repr__(self):
            looks.append("repr")
            return "point"


    def hold(touchy, rows, point, pending):
        return [touchy, {"rows": rows}, point, pending]


    def keywords(a, b):
        given = locals()
        extra = 1
        return sorted(given)


    def login(user, password):
        joined = f"{user}/{password}"
        headers = {"Authorization": "Bearer abc123def456"}
        return joined, headers


    def squares(n):
        for i in range(n):
            yield i * i


    async def fetch(n):
        await asyncio.sleep(0)
        return n + 1


    async def fetch_all():
        return await asyncio.gather(fetch(1), fetch(2))


    def work(results, n):
        results.append(n * 2)


    def in_thread():
        results = []
        thread = threading.Thread(target=work, args=(results, 21))
        thread.start()
        thread.join()
        return results


    def add_up(n):
        total = 0
        for i in range(n):
            total += i
        return scale(total)


    def scale(total):
        return total * 3


    def descend(n):
        return descend(n + 1)


    def wait():
        ticket = 17
        time.sleep(600)


    def slug(title):
        return title.strip().lower().replace(" ", "-")


    def lookup(table, key):
        name = key.upper()
        return table[name]
  `,
  'test_lib.py': `
    import asyncio
    import os
    import sys
    import unittest
    import weakref

    import lib


    def test_looking():
        pending = iter([1, 2])
        lib.hold(lib.Touchy(), lib.Rows([7]), lib.Point(3), pending)
        assert lib.looks == [] and next(pending) == 1


    def test_lifetime():
        point = lib.Rows()
        gone = weakref.ref(point)
        del point
        assert gone() is None


    def test_locals():
        assert lib.keywords(1, 2) == ["a", "b"]


    def test_secrets():
        assert lib.login("ann", "hunter2-hunter2") == (os.environ["SHOP_API_KEY"], {})


    def test_concurrent():
        assert list(lib.squares(3)) == [0, 1, 4]
        assert asyncio.run(lib.fetch_all()) == [2, 3]
        assert lib.in_thread() == [42]


    def test_long():
        assert lib.add_up(30_000) == 0


    def test_recursion():
        lib.descend(0)


    def test_waits():
        lib.wait()


    def test_slug():
        assert lib.slug(" Hello World ") == "hello_world"


    def test_lookup():
        lib.lookup({"a": 1}, "a")


    def test_notices():
        assert sys.gettrace() is None and not (hasattr(sys, "monitoring") and sys.monitoring.get_tool(4))


    class TestCase(unittest.TestCase):
        def test_equal(self):
            self.assertEqual(list(lib.squares(4)), [0, 1, 9])
  `,
};

export const TABLES = {
  'report.py': `
    import numpy as np
    import pandas as pd


    def totals(orders, customers):
        return (
            orders.merge(customers, on="customer")
            .dropna()
            .groupby("region", as_index=False)["amount"]
            .sum()
        )


    def normalise(grid):
        return grid / grid.sum(axis=0)
  `,
  'test_report.py': `
    import numpy as np
    import pandas as pd
    import report


    def test_totals():
        orders = pd.DataFrame({"customer": [0, 1, 2] * 80, "amount": [None] + [1.0] * 239})
        customers = pd.DataFrame({"customer": [0, 1], "region": ["north", "south"]})
        expected = pd.DataFrame({"region": ["north", "south"], "amount": [80.0, 80.0]})
        pd.testing.assert_frame_equal(report.totals(orders, customers), expected)


    def test_grid():
        np.testing.assert_allclose(report.normalise(np.array([[1.0, 0], [3, 0]])), [[0.25, 0], [0.75, 0]])
  `,
};
