"""What items and their files are called."""

import re
from pathlib import PureWindowsPath


def file_name(source: str | None) -> str:
    # A Windows path splits at both kinds of slash, and the source may come from either system.
    return PureWindowsPath(source or "").name


def display_name(item_id: int, label: str | None, source: str | None) -> str:
    """Return what to call an item: its label, or else its file's name."""
    return label or (file_name(source) if source else f"item {item_id}")


def upload_name(digest: str, filename: str | None) -> str:
    """Name a file that came without a path.

    Phones call many photos "image.jpg", and trackers many files "gt.txt": one must not replace another.
    """
    return f"uploads/{digest[:12]}/{filename}"


def is_upload_name(source: str | None, digest: str | None = None) -> bool:
    """Tell whether a source is one that `upload_name` made, for this content if that is given."""
    found = re.match(r"uploads/([0-9a-f]{12})/", source or "")
    return found is not None and (digest is None or digest.startswith(found[1]))
