"""The adapter for Jinja."""
