"""The steps: each picture asks the index for its versions, and then doubtful pairs are heard."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from seenit.groups.candidates import GroupLead, leads_for
from seenit.groups.clustering import Things, Versions
from seenit.groups.lifting import item_groups
from seenit.groups.storage import Inventory, among, read_view
from seenit.groups.ties import ComparedView, Tie, odds_of_one_thing, tie_of
from seenit.records.groups import GroupingProgress, ItemGroup
from seenit.store.duplicates import neighbours
from seenit.store.snapshots import StoredSnapshot

_TURN_S = 0.3  # for which one snapshot is held, and after which progress is told
_PATIENCE = 3  # leads in a row that give no version
_MOST_KNOWN = 150  # versions that a shortlist makes room for
_FEW_FEATURES, _NEIGHBOURS = 60, 3  # a picture with so few also tries those with like fingerprints
_KEPT_VIEWS = 64


def find_groups(
    open_snapshot: Callable[[], AbstractContextManager[StoredSnapshot]],
) -> Iterator[GroupingProgress | ItemGroup]:
    """Yield progress a few times a second, and then the groups. Closing the iterator ends the work.

    No transaction is open while it waits, or for long. What is added meanwhile takes no part.
    """
    with open_snapshot() as snapshot:
        run = GroupFinder(snapshot)
    steps, finished = run.steps(), False
    while not finished:
        yield run.progress
        with open_snapshot() as snapshot:
            run.use(snapshot)
            until = time.monotonic() + _TURN_S
            finished = not any(time.monotonic() > until for _ in steps)
    yield run.progress
    with open_snapshot() as snapshot:
        inventory = run.inventory.still_in(snapshot)
    yield from run.groups(inventory)


class GroupFinder:
    """The state of one run, which goes on from one snapshot to the next."""

    def __init__(self, snapshot: StoredSnapshot) -> None:
        self.inventory = Inventory.of(snapshot)
        self.versions, self.things = Versions(self._tie, self.inventory.standing), Things(self._odds)
        self._asking, self._snapshot = self.inventory.distinct(), snapshot
        self._view = functools.lru_cache(_KEPT_VIEWS)(self._read)
        self._done, self._total = 0, len(self._asking)

    @property
    def progress(self) -> GroupingProgress:
        return GroupingProgress(self._done, self._total)

    def use(self, snapshot: StoredSnapshot) -> None:
        self._snapshot = among(snapshot, self._asking)

    def steps(self) -> Iterator[None]:
        for view_id in self._asking:
            self.ask(int(view_id))
            yield
        again = list(dict.fromkeys(self.versions.dropped))
        self._total += len(again)
        yield from map(self.ask, again)
        pairs = self.versions.alike()
        self._total += len(pairs)
        for _ in self.things.join(pairs):
            self._done += 1
            yield

    def groups(self, inventory: Inventory) -> list[ItemGroup]:
        return item_groups(inventory, self.versions, self.things)

    def ask(self, view_id: int) -> None:
        """Join a view to its versions."""
        self._done += 1
        if (view := self._view(view_id)) is None:
            return
        codes, known = view.reference.codes, min(self.versions.count(view_id), _MOST_KNOWN)
        leads = leads_for(view.query, codes.words, self._snapshot, known) if len(codes) else []
        if len(codes) < _FEW_FEATURES:
            near = neighbours(self._snapshot.connection, view.fingerprint)
            near = [other for other in near if other != view_id and self.inventory.is_distinct(other)]
            self._follow(view_id, [GroupLead(other, 0, False) for other in near[:_NEIGHBOURS]])
        self._follow(view_id, leads)

    def _follow(self, view_id: int, leads: list[GroupLead]) -> None:
        failed: set[int] = set()  # originals, so that many versions of one stranger count once
        for lead in leads:
            if not self.versions.join(view_id, lead.view_id, lead.mirrored):
                failed.add(self.versions.of(lead.view_id).original)
                if len(failed) == _PATIENCE:
                    return

    def _read(self, view_id: int) -> ComparedView | None:
        return read_view(self._snapshot, view_id)

    def _tie(self, first: int, second: int, mirrored: bool) -> Tie:
        a, b = self._view(first), self._view(second)
        return tie_of(a, b, mirrored) if a and b else Tie("none")

    def _odds(self, first: int, second: int) -> float:
        a, b = self._view(first), self._view(second)
        if not (a and b) or self.versions.are_siblings(first, second):
            return -math.inf
        return odds_of_one_thing(a, b)
