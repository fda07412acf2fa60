"""The route modules, in the order of the documentation. Each holds a `routing.Routes` named `routes`."""

from seenit.collection.base import CAPABILITIES

MODULES = [
    "search",
    "live",
    "scanner",
    "adding",
    "items",
    "keeping",
    "groups",
    "videos",
    "clips",
    *CAPABILITIES,
    "upkeep",
    "session",
]
