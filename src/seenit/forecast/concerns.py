"""From a thing's marks to what its owner is told."""

from collections.abc import Iterator, Sequence

import numpy as np

from seenit.forecast.trials import PHOTOGRAPHS, Marks, Mistake
from seenit.groups.aligning import align_views
from seenit.groups.storage import read_view
from seenit.groups.ties import tie_of
from seenit.records.forecasts import Concern, Subject
from seenit.records.items import display_name
from seenit.records.results import Box, StoredView
from seenit.store.snapshots import StoredSnapshot

CONFUSED = 0.35  # the confidence in a rival, with the thing itself hidden, from which the two are named
_SURE = 0.85  # in made-up photographs, below which a thing is weak
_GOOD, _POOR = 0.7, 0.4  # ratings
_SMALL_SIDE = 320
_ADVICE = {
    "its picture is blank": "Replace the picture, or remove the item.",
    "its picture is plain": "Add a picture of a side with more print or pattern, large and head-on.",
}
_PLACES = (
    ("at the top left", "at the top", "at the top right"),
    ("on the left", "in the middle", "on the right"),
    ("at the bottom left", "at the bottom", "at the bottom right"),
)


def concerns_of(marks: Marks, snapshot: StoredSnapshot) -> Iterator[Concern]:
    closest = {}
    for mistake in sorted(marks.mistakes, key=lambda each: each.confidence):
        if mistake.confidence >= CONFUSED:
            hit = mistake.hit
            closest[hit.uid or hit.label or hit.id, hit.page] = mistake
    yield from filter(None, (_confusion(mistake, snapshot) for mistake in closest.values()))
    query = "SELECT rating, rating_reason FROM pictures WHERE id = ? AND rating IS NOT NULL"
    rating, reason = snapshot.connection.execute(query, [marks.view.picture]).fetchone() or (1.0, "")
    if marks.sureness < _SURE and (not closest or rating < _POOR):  # or its rival is the cause
        yield _weakness(marks, reason if rating < _GOOD else None)
    elif 2 * marks.strangers > marks.pictures:
        yield Concern(
            "few-views",
            (_subject(marks.view),),
            round(marks.strangers / marks.pictures, 2),
            f"{marks.strangers} of its {marks.pictures} pictures are not recognised from the others, "
            "so a new photo may be like none of them.",
            "Add a picture of each side and version, and from the angles in between.",
        )


def _weakness(marks: Marks, reason: str | None) -> Concern:
    outcome = f"It was named in {marks.named} of {PHOTOGRAPHS} made-up photos"
    outcome += ", but only just" * (marks.named == PHOTOGRAPHS)
    size = marks.view.size
    fault, advice = "little of its detail survives a photo", "Add a sharper picture, cut to the thing."
    if reason and ": " in reason:
        fault, _, cure = reason.partition(": ")
        fault = f"its picture is {fault}"
        advice = f"{cure[0].upper()}{cure[1:]}." if cure.startswith("add") else _ADVICE.get(fault, advice)
    elif reason:
        fault, advice = (
            f"it has {reason}",
            "Add a picture of a part with bolder marks, or photograph it close up.",
        )
    elif max(size) < _SMALL_SIDE:
        fault, advice = f"its picture has only {size[0]}×{size[1]} pixels", "Add a larger picture."
    return Concern(
        "weak", (_subject(marks.view),), round(1 - marks.sureness, 2), f"{outcome}: {fault}.", advice
    )


def _confusion(mistake: Mistake, snapshot: StoredSnapshot) -> Concern | None:
    own, other = read_view(snapshot, mistake.view.id), read_view(snapshot, mistake.hit.view or 0)
    if own is None or other is None:
        return None
    subjects, severity = (
        (_subject(mistake.view), _subject(other.reference.view)),
        round(mistake.confidence, 2),
    )
    differences = alignment.differences if (alignment := align_views([other], [own])) else ()
    tie = tie_of(own, other, mistake.hit.mirrored)
    if own.thumbnail == other.thumbnail or tie.kind == "resaved" or (tie.is_copy and not differences):
        cause = "These are the same picture under two names, so a search cannot choose between them."
        advice = "Merge them if they are one thing, or else replace the picture that is wrong."
        return Concern("same-picture", subjects, severity, cause, advice)
    differences = differences or _in_picture(mistake)
    if differences:
        cause = f"They look alike, and differ {_whereabouts(differences, own.size)}."
        advice = "Add a large, sharp picture of each that shows the difference, or merge the two."
    elif alignment is None:
        cause = "They share little, but their pictures have too little else to tell them apart by."
        advice = "Add a larger, sharper picture of each, of a side with more print or pattern."
    else:
        cause = "They look alike, and their stored pictures show no plain difference."
        advice = "Merge them if they are one thing, or else add a picture of each from a side that differs."
    middle_x, middle_y = np.divide(own.size, 2)
    if any(x < middle_x < x + across and y < middle_y < y + down for x, y, across, down in differences):
        advice = (
            "If they share only a shelf, a table or other background, cut each picture to the thing. "
            "Otherwise add a large, sharp picture of each that shows the difference."
        )
    return Concern("look-alike", subjects, severity, cause, advice, differences)


def _in_picture(mistake: Mistake) -> tuple[Box, ...]:
    """Return the differences that the search saw in the thumbnail, in the pixels of its picture."""
    zoom = mistake.view.size[0] / mistake.query_size[0]
    boxes = np.round(zoom * np.array(mistake.hit.differences), 1).tolist()
    return tuple((x, y, across, down) for x, y, across, down in boxes)


def _whereabouts(boxes: Sequence[Box], size: tuple[int, int]) -> str:
    """Say where boxes lie, the largest first."""
    centres = (
        (min(int(3 * (y + down / 2) / size[1]), 2), min(int(3 * (x + across / 2) / size[0]), 2))
        for x, y, across, down in sorted(boxes, key=lambda box: -box[2] * box[3])
    )
    places = list(dict.fromkeys(_PLACES[row][column] for row, column in centres))
    return f"only {' and '.join(places)}" if len(places) <= 2 else f"in a few places, most {places[0]}"


def _subject(view: StoredView) -> Subject:
    name = display_name(view.item_id, view.label or view.uid, view.source)
    return Subject(
        view.item_id,
        name if view.page is None else f"{name}, page {view.page}",
        view.id,
        view.size,
        view.page,
    )
