"""A study: its schema, running its folds, and the run folder."""
