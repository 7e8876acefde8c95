"""The adapter for Flask."""
