"""Watching the videos of a collection, and saving what was found in them."""
