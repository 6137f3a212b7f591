"""What leaves the lake once a version is published."""
