"""Every text that people read. Pure."""
