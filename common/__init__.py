"""What all three other packages share: the text catalogue, back-off, and reading text files."""
