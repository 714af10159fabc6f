"""Reads an item's past: where entries are stored, whose comments count, and what came after what."""
