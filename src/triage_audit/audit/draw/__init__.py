"""From the source to stored batches."""
