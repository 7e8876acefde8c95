"""What WhoTests knows about particular frameworks: one folder each, which `adapters.py` loads on demand."""
