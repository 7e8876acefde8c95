"""The adapter for Django."""
