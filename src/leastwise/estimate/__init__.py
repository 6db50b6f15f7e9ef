"""From training rows to a whole model: the estimators, their errors, validation and update."""
