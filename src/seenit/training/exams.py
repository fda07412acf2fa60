"""Catalogues with questions whose answers are known, from lists of real photos or made up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from seenit.errors import InputError
from seenit.jit.arrays import U8, Bool
from seenit.media import listing
from seenit.media.cutouts import cut_out
from seenit.media.photos import PhotoSource
from seenit.training import designs
from seenit.training.artwork import crop_of
from seenit.training.photographs import (
    Photograph,
    Thing,
    digital_copy,
    in_motion,
    pack_shot,
    pasted,
    photograph,
)

MADE_UP, FOOTAGE = "made-up", "made-up footage"
_ALIKE = (48, 48, 48)  # levels by which two pixels may differ
FEWEST_PHOTOS = 50  # for a made-up catalogue
_FAMILIES = 25  # in one made-up catalogue
_UNSEEN, _PLAIN = (
    2,
    15,
)  # visible points of difference: up to the first nobody could tell, from the second anybody


@dataclass(frozen=True, eq=False)
class ExamItem:
    """A stored picture."""

    photo: PhotoSource
    label: str | None  # None for a stranger, which is the answer to no question
    family: str | None = None
    taken: Photograph | None = None


@dataclass(frozen=True, eq=False)
class Question:
    photo: PhotoSource
    answers: frozenset[str]  # the labels that it shows, or cannot be told from
    doubtful: frozenset[str] = frozenset()  # neither right nor wrong
    family: str | None = None  # None for a real photo, beside whose subject other things may lie
    label: str | None = None  # of its subject
    taken: Photograph | None = None
    differences: Mapping[str, Bool] = field(default_factory=dict)  # where each relative's design is another
    recoloured: bool = False  # they differ in colour alone


@dataclass(frozen=True, eq=False)
class Exam:
    kind: str
    entries: Sequence[ExamItem]
    questions: Sequence[Question]


def made_up_exam(photos: Sequence[U8], rng: Generator, kind: str = MADE_UP) -> Exam:
    entries: list[ExamItem] = []
    questions: list[Question] = []
    # Backdrops are other photos than those in the designs, or a question would show more than its answer.
    order = rng.permutation(len(photos))
    backdrops = [photos[row] for row in order[: len(order) // 5]]
    backdrops += [designs.pack(rng).render(backdrops) for _ in range(len(backdrops) // 4)]
    for rows in np.array_split(order[len(order) // 5 :], min(_FAMILIES, len(order) // 7)):
        family = (_Family if kind == MADE_UP else _Channel)([photos[row] for row in rows], backdrops, rng)
        entries += family.entries()
        questions += family.questions()
    return Exam(kind, entries, questions)


class _Family:
    _GENRES = designs.GENRES

    def __init__(self, photos: Sequence[U8], backdrops: Sequence[U8], rng: Generator) -> None:
        self._backdrops, self._rng, self._name = backdrops, rng, f"{rng.integers(2**62):x}"
        self._genre = genre = list(self._GENRES)[rng.choice(len(self._GENRES), p=list(self._GENRES.values()))]
        members, self._recoloured = designs.family(genre, rng)
        own_photos = (
            genre in (designs.photo, designs.marked_photo) and not self._recoloured
        )  # then no two members have one photo
        pictures = [
            member.render(photos[number : number + 1] if own_photos else photos)
            for number, member in enumerate(members)
        ]
        numbers = [*range(len(members)), *[0] * (rng.random() < 0.05)]  # one thing under two names
        side = (
            designs.pack(rng).render(backdrops)[:, :240]
            if genre is designs.pack and rng.random() < 0.5
            else None
        )
        deep = genre is designs.photo and rng.random() < 0.7
        self._members = {f"{self._name}/{at}": members[number] for at, number in enumerate(numbers)}
        self._things = {
            label: Thing(pictures[number], side, deep)
            for label, number in zip(self._members, numbers, strict=True)
        }
        self._way = rng.random()
        self._desk = backdrops[int(rng.integers(len(backdrops)))] if self._way < 0.08 and not deep else None

    def entries(self) -> Iterator[ExamItem]:
        rng = self._rng
        for label, thing in self._things.items():
            if self._way < (0.6 if thing.deep else 0.3):
                count = rng.integers(1, 4)
                stored = [
                    photograph(thing, self._backdrops, rng, self._desk, whole=True) for _ in range(count)
                ]
            elif self._way < (0.45 if thing.side is None else 0.9) and not thing.deep:
                stored = [pack_shot(thing, rng)]
            else:
                stored = [digital_copy(thing.design, rng, whole=True)]
            yield from (ExamItem(taken.rgb, label, self._name, taken) for taken in stored)

    def questions(self) -> Iterator[Question]:
        rng = self._rng
        for label, thing in [*self._things.items()] * 2:
            if self._genre is designs.logo and rng.random() < 0.7:
                thing = Thing(self._members[label].reprinted(rng).render(()))
            if self._desk is None and rng.random() < (0.35 if self._genre is designs.form else 0.17):
                yield self._question(digital_copy(thing.design, rng, whole=False), label)
            else:
                yield self._question(photograph(thing, self._backdrops, rng, self._desk), label)

    def _question(self, taken: Photograph, label: str) -> Question:
        as_seen = _grey if self._rng.random() < 0.05 else np.asarray
        shown, (x, y) = as_seen(self._things[label].design), taken.seen.T
        differences = {
            name: cv2.inRange(cv2.absdiff(shown, as_seen(other.design)), (0, 0, 0), _ALIKE) == 0
            for name, other in self._things.items()
        }
        counts = {name: differs[y, x].sum() for name, differs in differences.items()}
        answers = frozenset(name for name, count in counts.items() if count <= _UNSEEN)
        doubtful = frozenset(name for name, count in counts.items() if _UNSEEN < count < _PLAIN)
        if len(x) < 20 * _PLAIN:  # the design is all but out of sight
            answers, doubtful = frozenset(), frozenset(differences)
        return Question(
            as_seen(taken.rgb), answers, doubtful, self._name, label, taken, differences, self._recoloured
        )


class _Channel(_Family):
    """Shots that share a logo or a banner, or slides that share a template. Things pass through them."""

    _GENRES = {designs.photo: 0.65, designs.marked_photo: 0.2, designs.form: 0.15}  # noqa: RUF012

    def __init__(self, photos: Sequence[U8], backdrops: Sequence[U8], rng: Generator) -> None:
        super().__init__(photos, backdrops, rng)
        height = rng.uniform(0.1, 0.35)
        banner = (0, rng.choice([0, 1 - height, 0.95 - height]), 1, height)
        logo = (*rng.choice([0.03, 0.75], 2), 0.22, 0.22)
        for share in (banner, logo) if self._genre is designs.photo else ():
            if rng.random() < 0.7:
                source = designs.pack(rng).render(photos) if rng.random() < 0.5 else photos[-1]
                overlay = crop_of(source, self._part(next(iter(self._things)), share).shape[1::-1], rng, 0.8)
                for label in self._things:
                    self._part(label, share)[:] = overlay

    def entries(self) -> Iterator[ExamItem]:
        for label in self._things:
            taken = digital_copy(self._frame(label), self._rng, whole=True)
            yield ExamItem(taken.rgb, label, self._name, taken)

    def questions(self) -> Iterator[Question]:
        rng = self._rng
        for label in [*self._things] * 2:
            way = rng.random()
            if way < 0.5:
                taken = digital_copy(self._frame(label), rng, whole=False)
            elif way < 0.65:  # off a screen
                taken = photograph(Thing(self._frame(label)), self._backdrops, rng)
            else:  # something that stands in the scene, photographed elsewhere
                size = rng.uniform(0.22, 0.45, 2)
                share = (*rng.random(2) * (1 - size), *size)
                part, backdrops = self._part(label, share).copy(), self._backdrops
                taken = pasted(part, backdrops, rng) if way < 0.8 else photograph(Thing(part), backdrops, rng)
                corner = np.multiply(share[:2], self._things[label].design.shape[1::-1]).astype(int)
                taken = Photograph(taken.rgb, taken.places + corner.astype(np.float32))
            yield self._question(taken, label)

    def _part(self, label: str, share: Sequence[float]) -> U8:
        design = self._things[label].design
        x, y, width, height = np.multiply(share, design.shape[1::-1] * 2).astype(int)
        return design[y : y + height, x : x + width]

    def _frame(self, label: str) -> U8:
        design = self._things[label].design
        return design if self._genre is designs.form else in_motion(design, self._backdrops, self._rng)


def _grey(rgb: U8) -> U8:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def is_photo_set(folder: Path) -> bool:
    return (folder / "refs.csv").is_file()


def listed_exam(folder: Path) -> Exam:
    """Read a photo set. A query's label is empty if it shows nothing stored, and lists several with ";".

    An `also` column names what may be seen in a query's background.
    A reference may have a `box` or an `outline`.
    """
    entries = [
        ExamItem(cut_out(row.path, row.outline).pixels if row.outline else row.path, row.label)
        for row in _rows(folder / "refs.csv")
    ]
    questions = []
    for row in _rows(folder / "queries.csv"):
        labels, also = row.label.split(";") if row.label else [], row.metadata.get("also")
        doubtful = frozenset([also] if also else [])
        questions.append(Question(row.path, frozenset(labels), doubtful, label=labels[0] if labels else None))
    return Exam(folder.name, entries, questions)


def _rows(path: Path) -> Iterator[listing.Entry]:
    for row in listing.read_list(path):
        if isinstance(row, listing.Skipped):
            raise InputError(row.cause)
        yield row
