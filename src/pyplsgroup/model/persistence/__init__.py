"""The model file: an .npz of plain arrays and one JSON document."""
