"""Matrices, tables, groups and the study, and which row is which sample."""
