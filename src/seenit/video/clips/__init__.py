"""A video as the query: local features find the scene, and filmstrips find and prove the time."""
