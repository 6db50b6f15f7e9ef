"""The public calls, and `Fit`."""
