"""Seeing what `add` would make of a list, before anything is stored."""

import os
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.lists import ListedPhoto, ListPreview
from seenit.ingest.sources import gather
from seenit.media.files import source_of, unreadable
from seenit.media.list_rows import read_uploaded_list
from seenit.media.listing import is_list, paths_in
from seenit.media.tables import without_sheet
from seenit.media.virtual import open_file
from seenit.media.walking import is_photo_name
from seenit.records.items import Upload


def preview_list(
    path: str | os.PathLike[str], *, uid_from: str | None = None, root: str | os.PathLike[str] | None = None
) -> ListPreview:
    """Read a list as `add` would with these options, but store nothing and open no photo.

    The answer says what each column is taken for, why any row is left out, and which photos lie beside the
    listed ones without a row.
    """
    (table,) = paths_in([path])
    if not is_list(table):
        raise InputError(f"{table} is not a list, such as a CSV file or a workbook.")
    found = gather(table, Upload(None, None), None, "", uid_from, root).entries
    try:
        with open_file(without_sheet(table)) as file:
            column = None if uid_from in ("name", "folder", "label") else uid_from
            read = read_uploaded_list(file.read(), table.name, {"uid": column})
    except OSError as error:
        raise unreadable(table, error) from error
    uploads = [each for each in found if isinstance(each, Upload)]
    entries = (
        ListedPhoto(each.source, each.uid, each.label, dict(each.metadata), each.position, each.outline)
        for each in uploads
    )
    problems = tuple(each.cause or "" for each in found if not isinstance(each, Upload))
    about = read.columns, tuple(entries), problems, _unlisted(uploads)
    return ListPreview(len(read.rows), *about, read.sheets, read.sheet)


def _unlisted(uploads: list[Upload]) -> tuple[str, ...]:
    listed = {each.source for each in uploads}
    folders = {each.photo.parent for each in uploads if isinstance(each.photo, Path)}
    photos = (path for folder in folders for path in folder.glob("[!.]*") if is_photo_name(path.name))
    return tuple(sorted({source_of(path) for path in photos} - listed))
