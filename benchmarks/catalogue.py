"""Hard photos: nine covers at once, mirrors, look-alike editions, and whether ratings predict recognition."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import seenit
from benchmarks.common import (
    Labelled,
    arguments,
    distractors,
    photo_set,
    print_table,
    standard_collection,
    write_listing,
)
from seenit.collection.base import BaseCollection
from seenit.evaluation.scenes import cluttered_scene
from seenit.media.photos import read_photo
from seenit.records.results import Result

PARTS = ("nine", "mirror", "twins", "rating")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    measures = {"nine": nine_covers, "mirror": mirrors, "twins": twins, "rating": ratings}
    with tempfile.TemporaryDirectory() as name, seenit.open(Path(name) / "db") as db:
        db.add(write_listing(Path(name), standard_collection(options.data)))
        runs = (
            measures[part](db, options.data, np.random.default_rng(options.seed)) for part in options.only
        )
        print_table(["Test", "Result"], [row for run in runs for row in run])


def nine_covers(db: BaseCollection, data: Path, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    covers = photo_set(data, "objects", "refs")
    for size in ((1600, 1200), (960, 720)):
        whole = wrong = 0
        missed: Counter[str | None] = Counter()
        for _ in range(60):
            chosen = [covers[row] for row in rng.choice(len(covers), 9, replace=False)]
            scene = cluttered_scene([read_photo(cover.path).rgb for cover in chosen], rng, size)
            found = {hit.label for hit in db.search(scene.rgb).hits}
            whole += found >= {cover.label for cover in chosen}
            wrong += len(found - {cover.label for cover in chosen})
            missed.update({cover.label for cover in chosen} - found)
        result = f"all found in {whole} of 60; {wrong} wrong hits; missed: {dict(missed)}"
        yield f"Nine covers in a {size[0]}×{size[1]} scene", result


def mirrors(db: BaseCollection, data: Path, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    queries = [query for query in photo_set(data, "objects", "queries") if query.label]
    right: Counter[bool] = Counter()
    for query in queries:
        rgb = read_photo(query.path, 800).rgb
        for mirrored in (False, True):
            result = db.search(rgb[:, ::-1] if mirrored else rgb)
            right[mirrored] += _alone(result, query.label) and result.hits[0].mirrored == mirrored
    yield (
        "Mirrored `objects`, found and flagged",
        f"{right[True] / len(queries):.1%}, against {right[False] / len(queries):.1%} plain",
    )


def twins(db: BaseCollection, data: Path, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    covers = [photo_set(data, "objects", "refs")[row] for row in rng.permutation(116)[:100]]
    for kind, edition in (("a sticker on 2% of its area", with_sticker), ("hue", in_other_hue)):
        marks: Counter[str] = Counter()
        for number, cover in enumerate(covers):
            pictures = {cover.label: read_photo(cover.path).rgb}
            pictures["twin"] = edition(pictures[cover.label], rng)
            db.add(pictures["twin"], label="twin")
            shown, other = (cover.label, "twin")[:: 1 if number % 2 else -1]
            result = db.search(cluttered_scene([pictures[shown]], rng).rgb)
            marks[
                "right" if _alone(result, shown) else "wrong" if _alone(result, other) else result.verdict
            ] += 1
            db.remove("twin")
        rest = f"{marks['ambiguous']} ambiguous, {marks['match']} both, {marks['none']} none"
        yield (
            f"100 covers, each with a twin by {kind}",
            f"{marks['right']} right, {marks['wrong']} wrong; {rest}",
        )


def with_sticker(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = rgb.shape[:2]
    radius = round(np.sqrt(0.02 * width * height / np.pi))
    x, y = (int(rng.integers(radius, side - radius)) for side in (width, height))
    twin = cv2.circle(rgb.copy(), (x, y), radius, rng.integers(0, 256, 3).tolist(), -1, cv2.LINE_AA)
    return cv2.putText(
        twin, "NEW", (x - radius * 2 // 3, y + radius // 5), 0, radius / 45, (255, 255, 255), 2
    )


def in_other_hue(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn every hue by 60° to 300°. A grey cover stays as it is, and so cannot be told from its twin."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(rng.integers(43, 214))
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


def ratings(db: BaseCollection, data: Path, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    scores, recognised = [], []
    for photo in distractors(data):
        (item,) = db.resolve(str(photo.path))
        scores.append(item.rating)
        recognised.append(any(hit.id == item.id for hit in db.search(degraded_view(photo, rng)).hits))
    result = (
        f"AUC {roc_auc_score(recognised, scores):.2f}; {np.mean(recognised):.0%} of the views are recognised"
    )
    yield "Ratings against degraded views of 1,000 distractors", result


def degraded_view(photo: Labelled, rng: np.random.Generator) -> bytes:
    """Return the photo small, askew and among clutter, in a blurred, dim, noisy JPEG."""
    scene = cluttered_scene([read_photo(photo.path).rgb], rng, (400, 300)).rgb
    dim = (
        0.5 * cv2.GaussianBlur(scene, (0, 0), 2.5) + 40 + 12 * rng.standard_normal((300, 400, 1), np.float32)
    )
    bgr = dim[..., ::-1].clip(0, 255).astype(np.uint8)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 40])[1].tobytes()


def _alone(result: Result, label: str | None) -> bool:
    """Say whether `label` is the answer, with no twin of it among the hits."""
    return (
        result.verdict == "match"
        and result.hits[0].label == label
        and all("twin" not in (label, hit.label) for hit in result.hits if hit.label != label)
    )


if __name__ == "__main__":
    main()
