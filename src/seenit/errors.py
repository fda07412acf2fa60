"""What seenit raises. Each message is one sentence for the user: the cause and, if known, the cure."""


class SeenitError(Exception):
    """The base of every error that seenit raises on purpose."""


class InputError(SeenitError, ValueError):
    """A file, array or option cannot be used as it is."""


class LimitError(InputError):
    """An input is past a documented limit."""


class NotFoundError(SeenitError, LookupError):
    """The collection or item that was named does not exist."""


class CollectionError(SeenitError):
    """A collection cannot be read or written: it is damaged, too new, read-only or out of space."""


class RemoteError(SeenitError):
    """A server could not be reached, was too busy or refused the key."""


KINDS = {
    kind.__name__: kind
    for kind in (SeenitError, InputError, LimitError, NotFoundError, CollectionError, RemoteError)
}
"""The classes as which errors pass to another process, by name."""


def kind_of(error: SeenitError) -> str:
    """Name the nearest of `KINDS`: the other end does not know a module's own subclasses."""
    return next(kind.__name__ for kind in type(error).__mro__ if kind in KINDS.values())
