"""Tests for views and for code that uses a database, made with the project's own fixtures."""
