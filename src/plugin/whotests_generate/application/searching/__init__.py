"""Tries scenarios of each view and function, and chooses the ones that become tests."""
