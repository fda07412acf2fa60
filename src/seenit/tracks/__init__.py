"""Search by motion: tracks of many objects, seen by many cameras, on a Tucker index."""
