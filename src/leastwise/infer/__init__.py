"""Covariances, intervals, tests and diagnostics, as plain functions of arrays."""
