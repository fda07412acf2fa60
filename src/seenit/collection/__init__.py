"""The collection as users hold it: what a folder and a URL share, and the one in a folder."""
