"""What a device is told of a view, as JSON."""

import json
import zlib
from typing import Any

from seenit.codes.local import LocalCodes
from seenit.errors import InputError
from seenit.records.results import StoredView
from seenit.wire.bits import as_array
from seenit.wire.stream import STAMP_BITS, Download

_FIELDS = {  # and the types that they may have
    "item_id": int,
    "label": str | None,
    "source": str | None,
    "metadata": dict,
    "position": list | None,
    "start_s": float | int | None,
    "end_s": float | int | None,
    "time_s": float | int | None,
    "uid": str | None,
    "picture": int | None,
    "page": int | None,
    "region": list | None,
    "picture_size": list | None,
    "whole": int | None,
}
_FIRST_EDITION = 8  # fields


def record_of(view: StoredView, edition: int) -> bytes:
    """The second edition leaves out the nulls at the end."""
    values = [getattr(view, name) for name in _FIELDS][: _FIRST_EDITION if edition == 1 else None]
    while edition > 1 and values[-1] is None:
        values.pop()
    return json.dumps(values, separators=(",", ":"), ensure_ascii=False).encode()


def stamp_of_view(view: StoredView, edition: int) -> int:
    """Return 16 bits that change when what a device was told of a view does."""
    return zlib.crc32(record_of(view, edition)) % (1 << STAMP_BITS)


def label_number(view: StoredView) -> int:
    """A device only compares labels."""
    return 0 if view.label is None else zlib.crc32(view.label.encode()) or 1


def download_of(view: StoredView, codes: LocalCodes, edition: int) -> Download:
    return Download(
        view=view.id,
        item=view.item_id,
        label=label_number(view),
        has_uid=view.uid is not None,
        page=view.page or 0,
        is_keyframe=view.time_s is not None,
        has_rivals=False,
        corner=(int(view.region[0]), int(view.region[1])) if view.region else (0, 0),
        picture_size=view.picture_size or codes.size,
        outline=list(view.outline or ()),
        stamp=stamp_of_view(view, edition),
        record=as_array(record_of(view, edition)),
        codes=codes,
    )


def view_in(download: Download) -> StoredView:
    """Read a download's record, or raise `InputError`."""
    try:
        values = json.loads(download.record.tobytes())
    except (ValueError, RecursionError):
        values = None
    given = zip(_FIELDS, values if isinstance(values, list) else [], strict=False)
    record: dict[str, Any] = dict.fromkeys(_FIELDS) | dict(given)
    if not all(isinstance(record[name], kind) for name, kind in _FIELDS.items()):
        raise InputError("The packet is damaged: an item's record cannot be read.")
    record |= {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
    return StoredView(
        download.view, size=download.codes.size, outline=tuple(download.outline) or None, **record
    )
