"""Which views show one thing. Those vouch for each other, and the others are rivals."""

from collections.abc import Sequence

import numpy as np

from seenit.jit.arrays import I64
from seenit.records.results import StoredView


def is_keyframe(view: StoredView) -> bool:
    return view.time_s is not None


def is_named(view: StoredView) -> bool:
    """Say whether its owner has set it apart from other things. A video's name is not its contents'."""
    return (view.label is not None or view.uid is not None) and not is_keyframe(view)


def show_one_thing(a: StoredView, b: StoredView) -> bool:
    """Items with one label do, unless each has a uid. Two pages of a document do not."""
    if a.page is not None and b.page is not None and (a.page != b.page or a.item_id != b.item_id):
        return False
    if a.item_id == b.item_id:
        return True
    if a.label is None or b.label is None or is_keyframe(a) or is_keyframe(b):
        return False
    return a.label == b.label and (a.uid is None or b.uid is None)


def things_of(views: Sequence[StoredView]) -> I64:
    """Return numbers that are equal for the views of one thing."""
    things = np.arange(len(views))
    for row, view in enumerate(views):
        for earlier in range(row):
            if things[earlier] == earlier and show_one_thing(view, views[earlier]):
                things[row] = earlier
                break
    return things
