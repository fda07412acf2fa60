"""`seenit pack`: a collection as a static site that scans by itself."""
