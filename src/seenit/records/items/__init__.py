"""What a collection says about its items. The field names are those of `--json` and of the HTTP API."""

from seenit.records.items.health import CheckReport, Info
from seenit.records.items.names import display_name, file_name, is_upload_name, upload_name
from seenit.records.items.outcomes import AddReport, Outcome, Progress, Status
from seenit.records.items.stored import FILE_FIELDS, Changes, Item, Page, Picture, Polygon, Position
from seenit.records.items.uploads import Origin, Upload, changes_of

__all__ = [
    "FILE_FIELDS",
    "AddReport",
    "Changes",
    "CheckReport",
    "Info",
    "Item",
    "Origin",
    "Outcome",
    "Page",
    "Picture",
    "Polygon",
    "Position",
    "Progress",
    "Status",
    "Upload",
    "changes_of",
    "display_name",
    "file_name",
    "is_upload_name",
    "upload_name",
]
