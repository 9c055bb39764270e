"""The formats of omics programs, which fix their own layout."""
