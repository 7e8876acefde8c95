"""Runs tests in several processes: in forks of our own, or in the workers of pytest-xdist."""
