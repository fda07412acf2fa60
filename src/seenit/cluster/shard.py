"""One shard, on the worker that holds it: an ordinary collection with some of the items."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seenit.cluster.journal import Mark, Update, read_mark, write_update
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.collection.local import Collection
from seenit.errors import CollectionError, InputError
from seenit.index.shortlist import Votes, plan_for
from seenit.records.options import Filter
from seenit.store.snapshots import StoredSnapshot
from seenit.system.folders import DATABASE_FILE


@dataclass(frozen=True, eq=False)
class Poll:
    """What each shard is asked for one shortlist."""

    query: Query  # without its pixels
    filter: Filter
    count: int
    without: Sequence[int]
    n_postings: int  # of the whole collection
    n_shards: int


def shard_folder(place: str) -> Path:
    """Return where this worker keeps a shard. A `place` that is an absolute path is taken as it is."""
    return Path(os.environ.get("SEENIT_SHARDS") or "seenit-shards", place).expanduser()


def holds_shard(place: str) -> bool:
    return (shard_folder(place) / DATABASE_FILE).exists()


class Shard(Collection):
    """A shard holds only copies, so it is deleted and rebuilt if it is damaged, or with `afresh`."""

    def __init__(self, model: Model, place: str, afresh: bool) -> None:
        folder = shard_folder(place)
        if not afresh:
            with suppress(CollectionError, InputError):
                super().__init__(folder, create=True, model=model)
                return
        if holds_shard(place):
            shutil.rmtree(folder)
        super().__init__(folder, create=True, model=model)

    def mark(self) -> Mark | None:
        with self.database.write() as connection:
            return read_mark(connection)

    def follow(self, update: Update) -> Mark | None:
        """Apply an update, unless another has come first. Return how far the shard has now come."""
        with self.database.write() as connection:
            if (mark := read_mark(connection)) != update.since:
                return mark
            write_update(connection, update)
        self._upkeep().give_back_space()
        self._upkeep().catch_up(busy=update.more)
        return update.until

    def poll(self, poll: Poll) -> list[Votes]:
        """Return the votes for this shard's best views. The caller merges and scores those of all shards."""

        def votes_of(snapshot: StoredSnapshot) -> list[Votes]:
            plan = plan_for(poll.query, snapshot.segments, self.model.vocabulary, poll.n_postings)
            return [Votes.cast(plan, part, poll.without) for part in snapshot.segments]

        parts = self._with_snapshot(poll.filter, votes_of)
        # Items are spread evenly, so scaled local counts estimate the global ones well enough to preselect.
        popularity = np.sum([part.popularity for part in parts], 0) * poll.n_shards
        return [part.finalists(popularity, poll.count) for part in parts]
