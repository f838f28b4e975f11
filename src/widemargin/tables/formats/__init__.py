"""Each kind of file, read as tables of text cells."""
