"""What every reader says about a file that it cannot open."""

from seenit.errors import InputError


def unreadable(name: object, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist.")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a file.")
    return InputError(f"{name} cannot be read: {(error.strerror or str(error)).lower()}.")
