"""Fitted values and intervals for any rows."""
