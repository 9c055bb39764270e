"""The machine: threads, memory, compiled kernels and safe file writes."""
