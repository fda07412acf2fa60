"""`seenit train`: learning a model from pictures."""
