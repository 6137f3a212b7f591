"""Weekly exercise goals from a dynamic decision network."""
