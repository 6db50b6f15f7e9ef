"""A formula becomes terms, and a batch of columns becomes a block of numbers."""
