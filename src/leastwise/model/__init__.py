"""The record of a fitted model, and its saved form."""
