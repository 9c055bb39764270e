"""Which row is which sample. docs/data.md states the rules."""
