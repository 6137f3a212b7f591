"""Table declarations: what each table holds, how it is built and how it is checked."""
