"""Studies, the queue, votes, consensus and frozen datasets."""
