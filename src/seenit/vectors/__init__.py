"""Named sets of the user's own vectors, kept in a collection as binary codes."""
