"""Folds, cross-validation, tuning, stability, permutation tests and the bootstrap."""
