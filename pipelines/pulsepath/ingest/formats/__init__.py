"""Readers that turn one stream of bytes into numbered rows, leaving every value as it was written."""
