"""Rows that sum up other rows, and so must not be fitted beside them.

A row is a summary only if its whole label says so or is blank, and its figures agree with the
other rows in every column that could tell. A firm may be called Total, and a value may be a sum
by its nature, so neither is enough alone.
"""
