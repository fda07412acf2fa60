"""The order of a search's steps (shortlist, verify, decide), and its verdict."""
