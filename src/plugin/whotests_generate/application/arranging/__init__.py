"""What a test sets up: its client, its users, its objects and its input."""
