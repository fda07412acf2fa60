"""Visual search on a plain CPU."""
