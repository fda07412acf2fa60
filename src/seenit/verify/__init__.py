"""Spatial verification: where a view lies in a query, and how strong the evidence is."""
