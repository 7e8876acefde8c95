"""The adapter for FastAPI."""
