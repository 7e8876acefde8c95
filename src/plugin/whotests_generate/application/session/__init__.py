"""One pytest session in the sandbox, which runs each candidate as a real test."""
