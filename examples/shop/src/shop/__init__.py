"""A small shop, with tests of differing worth."""
