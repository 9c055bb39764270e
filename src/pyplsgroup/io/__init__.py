"""Reading: whatever holds a matrix, from a file or from memory, becomes a `Table`."""
