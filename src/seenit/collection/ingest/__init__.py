"""What `add` does before a collection is touched, which is the same for a folder and for a server."""
