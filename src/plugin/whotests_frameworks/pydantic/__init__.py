"""The adapter for pydantic."""
