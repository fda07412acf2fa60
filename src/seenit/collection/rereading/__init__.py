"""Describing a collection's pictures anew, with its own model or with another."""
