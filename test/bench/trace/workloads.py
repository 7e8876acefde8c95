"""Tests that time themselves. Each fails with its figures, which is how a trace reports them."""

import os
import resource
import time
from dataclasses import dataclass

import pytest


@dataclass
class Order:
    name: str
    prices: list
    paid: bool = False


def numbers(rounds=4000):
    total = 0
    for i in range(rounds):
        total += i
    return total


def settle(order, ledger):
    amount = sum(order.prices)
    ledger[order.name] = amount
    order.paid = True


def objects():
    orders = [Order(f"order {i}", [i, 2.5, 4]) for i in range(50)]
    ledger = {}
    for _ in range(20):
        for order in orders:
            settle(order, ledger)


@pytest.mark.parametrize("work", [numbers, objects])
def test_cost(work):
    if "SNOOP" in os.environ:
        import pysnooper

        work = pysnooper.snoop(lambda _: None, depth=2, color=False)(work)
    began = time.process_time()
    work()
    raise RuntimeError(f"figures: {time.process_time() - began}")


def test_memory():
    numbers(5_000_000)
    raise RuntimeError(f"figures: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}")
