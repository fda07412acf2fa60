"""The inverted file, and the shortlist of views that it gives for a query."""
