"""Chooses which cases to try, and which to keep."""
