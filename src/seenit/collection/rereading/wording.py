"""A reread's report, in words."""

from collections.abc import Mapping

AGAIN = "and run `seenit reread` again"
WITHOUT_FILES = (
    "say where the files are with --look-in, or accept their thumbnails, which hold less detail, "
    "with --from-thumbnails"
)
IN_USE = f"stop all other programs that have the collection open, {AGAIN}"
SERVED = "stop the server, and run `seenit reread` on its folder"
CLUSTERED = "run `seenit reread` on the folder, without a cluster"
UNDOABLE = f"wait a few minutes, until what was just removed can no longer be restored, {AGAIN}"
UNREADABLE = f"remove or replace the pictures that have neither a file nor a thumbnail, {AGAIN}"
CHANGING = f"pictures were added or changed meanwhile: wait for that to end, {AGAIN}"


def summary_of(model: str, counts: Mapping[str, int], unread: int, to_do: str | None) -> str:
    read, lacking = _pictures(counts["reread"]), _pictures(unread)
    if model == "waiting":
        missing = f", and {unread:,} could not be" * bool(unread)
        return (
            f"The collection still answers with its old model. {read} read for the new one{missing}. "
            f"To change over, {to_do}."
        )
    if model == "replaced":
        rest = f", and {counts['from_thumbnails']:,} from thumbnails" * bool(counts["from_thumbnails"])
        return f"The collection has the new model. {read} read from files{rest}."
    said = [f"{read} read again."] * bool(counts["reread"])
    said += [f"{_pictures(counts['unchanged'])} up to date."] * bool(counts["unchanged"])
    said += [f"{lacking} left as before, for lack of a file, and can still be found."] * bool(unread)
    return " ".join(said) or "There are no pictures to read."


def _pictures(count: int) -> str:
    return "1 picture was" if count == 1 else f"{count:,} pictures were"
