"""Laying one stored item on another, to show how they differ."""

from collections.abc import Sequence
from itertools import product

from seenit.errors import NotFoundError
from seenit.features.geometry import carry_points, corners_of
from seenit.groups.storage import read_view, whole_views_of
from seenit.groups.ties import LEAST_EVIDENCE, ComparedView
from seenit.records.groups import ItemAlignment
from seenit.store.items import require_items
from seenit.store.snapshots import StoredSnapshot
from seenit.verify.retouching import superpose, with_exact_differences

_MOST_PICTURES = 6  # of each item, among which the closest pair is looked for


def align_items(snapshot: StoredSnapshot, first_id: int, second_id: int) -> ItemAlignment:
    require_items(snapshot.connection, [first_id, second_id])
    views = (whole_views_of(snapshot.connection, each, _MOST_PICTURES) for each in (first_id, second_id))
    firsts, seconds = ([view for each in ids if (view := read_view(snapshot, each))] for ids in views)
    if alignment := align_views(firsts, seconds):
        return alignment
    raise NotFoundError(f"Items {first_id} and {second_id} share too little detail to be aligned.")


def align_views(firsts: Sequence[ComparedView], seconds: Sequence[ComparedView]) -> ItemAlignment | None:
    """Align the pair that shares the most, if any shares enough."""
    placed = [
        (placement, first, second)
        for first, second, mirrored in product(firsts, seconds, (False, True))
        if first.thumbnail and second.thumbnail and (placement := second.place(first, mirrored))
    ]
    if not (placed := [each for each in placed if each[0].evidence >= LEAST_EVIDENCE]):
        return None
    placement, first, second = max(placed, key=lambda each: each[0].evidence)
    match = second.look_for(first, placement.mirrored)
    homography = (match or placement).query_from_item
    coarse = match.comparison.differences((0, 0, *second.size)) if match and match.comparison else ()
    outline = carry_points(corners_of((0, 0, *first.size)), homography).round(1).tolist()
    return ItemAlignment(
        (first.reference.view.id, second.reference.view.id),
        (first.size, second.size),
        tuple((x, y) for x, y in outline),
        with_exact_differences(
            tuple(coarse), superpose(second.grey, second.size, first.grey, first.size, homography)
        ),
    )
