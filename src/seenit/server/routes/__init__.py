"""The route modules, in the order of the documentation. Each holds a `routing.Routes` named `routes`."""

MODULES = [
    "search",
    "live",
    "adding",
    "items",
    "videos",
    "landmarks",
    "places",
    "tracks",
    "vectors",
    "upkeep",
    "session",
]
