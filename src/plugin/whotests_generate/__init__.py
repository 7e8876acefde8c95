"""Searches for inputs to one module, and writes the tests that they prove worth having."""
