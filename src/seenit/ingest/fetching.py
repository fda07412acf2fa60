"""Fetching a file that is in an archive or at a URL, once, when its turn to be described has come."""

import hashlib
from contextlib import ExitStack
from dataclasses import replace

from seenit.media.files import printable
from seenit.media.formats import starts_picture
from seenit.media.given import fetched
from seenit.media.virtual import START_BYTES, VirtualPath
from seenit.records.items import Upload, upload_name


def with_content(upload: Upload, held: ExitStack) -> Upload:
    """Give an upload its bytes, or its video, which stays open as long as `held`."""
    if not isinstance(path := upload.photo, VirtualPath):
        return upload
    content = held.enter_context(fetched(path))
    if isinstance(content, bytes):
        upload = replace(upload, photo=content, digest=hashlib.sha256(content).hexdigest())
    else:
        digest = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        content.seek(0)
        upload = replace(upload, photo=None, video=content, digest=digest)
    if path.store.is_lasting or (isinstance(content, bytes) and not starts_picture(content[:START_BYTES])):
        return upload
    name = upload_name(upload.digest or "", printable(path.key or path.name))
    return replace(upload, source=name, uploaded=True)
