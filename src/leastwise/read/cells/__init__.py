"""What a column means: whether its text is numbers, dates or labels, and what is missing."""
