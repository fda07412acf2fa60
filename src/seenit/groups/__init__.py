"""Which items of a collection belong together: copies, edits, and photos of one thing."""
