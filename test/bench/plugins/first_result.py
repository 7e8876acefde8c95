"""A pytest plugin that prints when the first test had its result, in seconds since 1970."""

import time

times = []


def pytest_runtest_logfinish():
    if not times:
        times.append(time.time())


def pytest_unconfigure():
    for each in times:
        print(f"\nfirst result at {each}")
