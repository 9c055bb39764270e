"""Blocks of rows, the files that hold them, sample alignment and groups."""
