"""Paths, frames and arrays become batches of columns, and one scan goes over them."""
