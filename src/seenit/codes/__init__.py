"""Descriptors to bits."""
