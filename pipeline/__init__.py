"""Patch Pipeline: from an approved issue to a deployed fix."""
