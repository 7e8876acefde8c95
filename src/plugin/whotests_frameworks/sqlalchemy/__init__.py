"""The adapter for SQLAlchemy."""
