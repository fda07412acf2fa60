"""The scan log: what a server's visitors searched for, and learning from what failed."""
