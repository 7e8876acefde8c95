"""Records the lines that each test runs, the files that it reads and the programs that it starts."""
