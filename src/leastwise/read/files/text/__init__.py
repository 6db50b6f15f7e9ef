"""CSV and its cousins."""
