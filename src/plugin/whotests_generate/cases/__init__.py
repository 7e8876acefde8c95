"""Requests, calls and values: the data that every other part works on."""
