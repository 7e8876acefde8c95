"""What all of our Python packages share. It imports the standard library alone."""
