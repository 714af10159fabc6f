"""The words that all layers share: what we read, what we may write, and what we record."""
