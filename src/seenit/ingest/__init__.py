"""Taking in files, in the same way for a folder and for a server: listing, planning and batching."""
