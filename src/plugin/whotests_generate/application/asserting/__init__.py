"""What a test can assert about a response, a result and the database."""
