"""What an operator does to a lake between runs."""
