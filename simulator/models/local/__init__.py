"""Models that run in this process, through transformers. Only `hub` imports no torch."""
