"""The command's input: files, pipes and followed files, read as batches of rows."""
