"""A served collection, used from Python as if it were a folder."""
