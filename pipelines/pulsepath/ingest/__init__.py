"""From the files that a team has to typed, deduplicated rows."""
