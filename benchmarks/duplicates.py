"""How well `add` tells duplicates from look-alikes, and whether its warning agrees with a search."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import seenit
from benchmarks.common import arguments, cpu_timed, distractors, photo_set, print_table, use_one_thread
from seenit.evaluation.scenes import cluttered_scene

_WORDS = [
    "harbour",
    "ledger",
    "signal",
    "copper",
    "window",
    "garden",
    "river",
    "engine",
    "market",
    "winter",
    "letter",
    "sample",
]
_COPIES = [(1, 75), (1, 40), (0.7, 85), (0.5, 75), (0.25, 85)]  # scale and JPEG quality
_INVOICES = 1000


def _written(picture: Image.Image, at: tuple[int, int], text: str, size: int) -> Image.Image:
    picture = picture.copy()
    ImageDraw.Draw(picture).text(at, text, "black", ImageFont.load_default(size))
    return picture


def _invoice(blank: Image.Image, seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    lines = (f"{' '.join(rng.choice(_WORDS, 3))}   {rng.integers(10, 9999)}.00" for _ in range(5))
    return _written(blank, (60, 340), "\n\n".join(lines), 26)


def _saved(picture: Image.Image, scale: float = 1, quality: int = 92) -> bytes:
    size = round(picture.width * scale), round(picture.height * scale)
    picture.resize(size, Image.Resampling.LANCZOS).save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


@contextmanager
def _collection() -> Iterator[seenit.Collection]:
    with tempfile.TemporaryDirectory() as folder, seenit.open(Path(folder) / "db", create=True) as db:
        yield db


def _copies(name: str, files: Sequence[bytes], every: int) -> list[object]:
    """Add different pictures, and then copies of some."""
    with _collection() as db:
        report, ms = cpu_timed(lambda: db.add(list(files), jobs=1))
        row: list[object] = [name, len(files), len(report.duplicates), len(report.lookalikes)]
        row += [len(report.confusable), f"{ms / len(files):.1f}"]
        originals = [Image.open(io.BytesIO(file)).convert("RGB") for file in files[::every]]
        for scale, quality in _COPIES:
            again = db.add([_saved(each, scale, quality) for each in originals], jobs=1)
            pairs = zip(again.outcomes, report.ids[::every], strict=True)
            row.append(f"{sum(each.duplicate_of == item for each, item in pairs)} of {len(originals)}")
            db.remove(again.ids)
    return row


def _small_changes(blank: Image.Image) -> Iterator[list[object]]:
    for kind, texts in (("digit", [f"14{digit}7.00" for digit in range(10)]), ("word", _WORDS[:10])):
        for size in (14, 20, 26):
            row: list[object] = [f"One {kind}, {size} px high"]
            for scale in (1, 0.6):
                called = 0
                with _collection() as db:
                    for number in range(10):
                        first, second = (
                            _written(blank, (60, 800), texts[number - at], size) for at in (0, 3)
                        )
                        report = db.add([_saved(first), _saved(second, scale)], jobs=1)
                        called += len(report.duplicates)
                        db.remove(report.ids)
                row.append(f"{called} of 10")
            yield row


def _warnings(blank: Image.Image, covers: Sequence[Image.Image]) -> Iterator[list[object]]:
    """Store two labelled editions, and search for made-up photos of each."""
    pairs = [(cover, cover.convert("L").convert("RGB")) for cover in covers[:3]]
    for number, size in enumerate((16, 22, 28, 34, 42, 52, 70)):
        for base, share in ((_invoice(blank, number), 1), (covers[number].resize((600, 800)), 0.7)):
            base.paste("white", (40, 690, 60 + int(4 * size * share), 705 + int(size * share)))
            first, second = (
                _written(base, (50, 695), _WORDS[number + at], int(size * share)) for at in (0, 2)
            )
            pairs.append((first, second))
    tallies: dict[str, Counter[str]] = {}
    for number, pair in enumerate(pairs):
        with _collection() as db:
            db.add(pair[0], label="0")
            outcome = db.add(pair[1], label="1").outcomes[0]
            said = (
                "duplicate" if outcome.duplicate_of else "look-alike" if outcome.lookalike_of else "nothing"
            )
            tally = tallies.setdefault("confusable" if outcome.confusable else said, Counter())
            tally["pairs"] += 1
            for shot in range(4):
                rng = np.random.default_rng([number, shot])
                result = db.search(cluttered_scene([np.array(pair[shot % 2])], rng).rgb)
                wrong = result.verdict == "match" and result.hits[0].label != str(shot % 2)
                tally["wrong" if wrong else result.verdict] += 1
    for said, tally in tallies.items():
        yield [said, *(tally[key] for key in ("pairs", "ambiguous", "match", "wrong", "none"))]


def main() -> None:
    data = arguments(__doc__).parse_args().data
    use_one_thread()
    covers = [Image.open(each.path).convert("RGB") for each in photo_set(data, "objects", "refs")[:7]]
    blank = _written(Image.new("RGB", (850, 1100), "white"), (250, 70), "INVOICE\nHarbour Supplies", 38)
    blank = _written(blank, (60, 980), "Please quote the number.\nGoods remain ours until paid in full.", 28)
    blank.paste(covers[0].resize((150, 190)), (60, 50))
    print_table(["`add` said", "Pairs", "Ambiguous", "Named", "Misnamed", "None"], _warnings(blank, covers))
    print_table(["Called duplicates", "Same size", "One at 60%"], _small_changes(blank))
    families = [
        photo_set(data / "families", name, "refs") for name in ("cartons", "beer", "slides", "papers")
    ]
    rows = [
        _copies("Photos", [each.path.read_bytes() for each in distractors(data)[::3]], 5),
        _copies("Families", [each.path.read_bytes() for family in families for each in family], 4),
        _copies("Invoices", [_saved(_invoice(blank, seed)) for seed in range(_INVOICES)], 40),
    ]
    copies = [f"{scale:.0%}, quality {quality}" for scale, quality in _COPIES]
    print_table(["Set", "Pictures", "Duplicates", "Look-alikes", "Confusable", "CPU ms each", *copies], rows)


if __name__ == "__main__":
    main()
