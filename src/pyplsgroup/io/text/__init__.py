"""Tables of text cells: delimited files and spreadsheets."""
