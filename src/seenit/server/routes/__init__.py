"""The route modules, in the order of the documentation. Each holds a `routing.Routes` named `routes`."""

MODULES = [
    "search",
    "adding",
    "items",
    "places",
    "tracks",
    "upkeep",
    "session",
]
