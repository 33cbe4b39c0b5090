"""Learners. They are handed functions that evaluate and record trials."""
