"""The daily list of people worth contacting."""
