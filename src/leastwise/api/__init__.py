"""The public calls, and the passes over the rows that they make."""
