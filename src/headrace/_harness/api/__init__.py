"""What a benchmark's author writes against. Standard library only: it runs inside every trial."""
