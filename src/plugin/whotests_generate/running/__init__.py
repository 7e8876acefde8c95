"""Imports the module under test, and runs calls in the sandbox."""
