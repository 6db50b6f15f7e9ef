"""The text of a formula becomes a tree, and the tree becomes terms. No data is seen here."""
