"""Joining pictures so that no chain of ties makes a group.

Versions of one picture form a star: each is tied directly to the best of them, its *original*, or to
one that shows just the same. Those stars
are then joined by complete linkage, where they show one thing.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from seenit.groups.ties import Tie

_CLEAR = 0.05  # an advantage that is more than noise
_SURE, _CONFIRMED = 2.0, 0.0  # odds of one thing: for a pair that joins two sets, and for their other pairs
_SPEAKERS = 5  # of a set of photos, that must each agree with those of another


@dataclass(frozen=True)
class Version:
    """How a picture stands to its original."""

    original: int
    mirrored: bool = False
    resaved: bool = True
    merit: float = 0.0
    whole: bool = False  # it shows all that its original does, and no more

    @classmethod
    def by(cls, tie: Tie, original: int, mirrored: bool, is_first: bool = True) -> "Version":
        """`is_first` says that the original is the first picture of the tie."""
        merit = -tie.advantage if is_first else tie.advantage
        return cls(original, mirrored, tie.kind == "resaved", merit, tie.whole)


class Versions:
    """Stars of pictures, which are numbers. `tie` compares two, and `standing` orders equals."""

    def __init__(
        self, tie: Callable[[int, int, bool], Tie], standing: Callable[[int, bool], tuple[int, ...]]
    ) -> None:
        self._tie, self._standing = tie, standing
        self._versions: dict[int, Version] = {}
        self._stars: dict[int, list[int]] = {}  # by original, without it
        self._failed: dict[tuple[int, int, bool], Tie] = {}
        self.dropped: list[int] = []  # which have lost their original to a better one that they do not fit

    def of(self, picture: int) -> Version:
        return self._versions.get(picture) or Version(picture)

    def count(self, picture: int) -> int:
        return 1 + len(self._stars.get(self.of(picture).original, ()))

    def join(self, first: int, second: int, mirrored: bool) -> bool:
        """Put two pictures in one star, if their originals are versions of each other."""
        a, b = self.of(first), self.of(second)
        if a.original == b.original:
            return True
        mirrored ^= a.mirrored ^ b.mirrored
        if not (tie := self._compare(a.original, b.original, mirrored)).is_copy:
            return self._attach(first, second, mirrored) or self._attach(second, first, mirrored)
        resaved = tie.kind == "resaved"
        if abs(tie.advantage) > (0 if resaved else _CLEAR):
            first_is_better = tie.advantage > 0
        else:
            first_is_better = self._standing(a.original, resaved) > self._standing(b.original, resaved)
        better, worse = (a, b) if first_is_better else (b, a)
        self._absorb(worse.original, Version.by(tie, better.original, mirrored, first_is_better))
        return True

    def alike(self) -> list[tuple[int, int]]:
        """Return the pairs of originals that may show one thing, the likeliest first."""
        ranked = sorted((-tie.evidence, key) for key, tie in self._failed.items() if tie.kind == "alike")
        pairs = (sorted((self.of(a).original, self.of(b).original)) for _, (a, b, _) in ranked)
        return list(dict.fromkeys((a, b) for a, b in pairs if a != b))

    def are_siblings(self, first: int, second: int) -> bool:
        return self._compare(first, second, False).kind == "siblings"

    def _compare(self, first: int, second: int, mirrored: bool) -> Tie:
        key = min(first, second), max(first, second), mirrored
        tie = self._failed.get(key) or self._tie(first, second, mirrored)
        if not tie.is_copy:
            self._failed[key] = tie
        return tie

    def _attach(self, lone: int, member: int, mirrored: bool) -> bool:
        """Let a picture in by a member that shows just what its original does, such as a turned copy."""
        host = self.of(member)
        if self.count(lone) > 1 or not host.whole:
            return False
        tie = self._compare(member, lone, mirrored ^ host.mirrored)
        if not tie.is_copy or host.merit - tie.advantage > _CLEAR:
            return False
        self._absorb(lone, Version(host.original, mirrored, False, host.merit - tie.advantage))
        return True

    def _absorb(self, worse: int, version: Version) -> None:
        """Make an original a version of a better one. Its own versions follow if they fit that too."""
        better = version.original
        star = self._stars.setdefault(better, [])
        star.append(worse)
        self._versions[worse] = version
        for picture in self._stars.pop(worse, ()):
            old = self._versions.pop(picture)
            mirrored = version.mirrored ^ old.mirrored
            if version.resaved and not old.resaved:  # a copy of a copy is checked, or small changes add up
                self._versions[picture] = replace(old, original=better, merit=version.merit + old.merit)
            elif (tie := self._compare(better, picture, mirrored)).is_copy:
                self._versions[picture] = Version.by(tie, better, mirrored)
            else:
                self.dropped.append(picture)
                continue
            star.append(picture)


class Things:
    """Sets of originals that show one thing."""

    def __init__(self, odds: Callable[[int, int], float]) -> None:
        self._odds = odds
        self._known: dict[tuple[int, int], float] = {}
        self._sets: dict[int, list[int]] = {}  # by each of their members

    def of(self, original: int) -> int:
        """Return a number that the originals of one thing share."""
        return self._sets[original][0] if original in self._sets else original

    def join(self, pairs: Iterable[tuple[int, int]]) -> Iterator[None]:
        """Try each pair in turn, and yield after it."""
        for pair in pairs:
            a, b = (self._sets.get(each, [each]) for each in pair)
            if a is not b and self._weigh(*pair) >= _SURE and self._agree(a, b):
                larger, smaller = sorted((a, b), key=len, reverse=True)
                larger += smaller
                self._sets |= dict.fromkeys([larger[0], *smaller], larger)
            yield

    def _agree(self, first: list[int], second: list[int]) -> bool:
        speakers = (each[:: -(-len(each) // _SPEAKERS)] for each in (first, second))
        return all(self._weigh(a, b) >= _CONFIRMED for a, b in product(*speakers))

    def _weigh(self, first: int, second: int) -> float:
        if (key := (min(first, second), max(first, second))) not in self._known:
            self._known[key] = self._odds(*key)
        return self._known[key]
