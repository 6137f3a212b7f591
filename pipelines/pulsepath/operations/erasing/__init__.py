"""The parts of an erasure: finding all that is a person's, rewriting the files that hold it, and the journal."""
