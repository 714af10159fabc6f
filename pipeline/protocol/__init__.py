"""The pure core: what we see, what we may write, and whom we believe."""
