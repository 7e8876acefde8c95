"""Finds what a test could assert, and runs a test with one more assertion."""
