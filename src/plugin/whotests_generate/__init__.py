"""Searches for inputs to one module, and writes the tests that add coverage or kill mutants."""
