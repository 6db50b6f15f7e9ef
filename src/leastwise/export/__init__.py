"""A model as one expression, and that expression in other languages."""
