"""Questions to a fitted model, each answered as columns of a table."""
