"""Plain records of a fitted model, and their saved form."""
