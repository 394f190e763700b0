"""`formulacl sweep`: scenarios stream through a model in batches, into a file and a summary."""
