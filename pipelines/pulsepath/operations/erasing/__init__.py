"""The parts of an erasure: finding all that is a person's, and rewriting the files that hold it."""
