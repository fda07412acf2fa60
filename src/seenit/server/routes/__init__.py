"""The route modules, in the order of the documentation. Each holds a `routing.Routes` named `routes`."""

MODULES = [
    "search",
    "adding",
    "items",
    "videos",
    "places",
    "tracks",
    "upkeep",
    "session",
]
