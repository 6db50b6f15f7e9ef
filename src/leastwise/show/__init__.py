"""Results as text and tables. Nothing here computes a statistic."""
