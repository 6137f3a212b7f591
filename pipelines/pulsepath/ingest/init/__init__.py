"""What `pulsepath init` guesses from: the names and values in a file, and the paths of its like."""
