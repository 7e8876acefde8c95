"""Writes cases as tests, and confirms them with pytest."""
