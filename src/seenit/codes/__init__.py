"""The model, and what it makes of a picture: a view to store, or a query to ask."""
