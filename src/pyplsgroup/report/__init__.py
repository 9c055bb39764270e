"""All that a run writes: its answer, prose, tables and page."""
