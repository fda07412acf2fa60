"""The demo's files: scikit-image's public-domain sample photos, and made-up phone photos of them."""

import importlib.metadata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seenit.draw.canvas import save
from seenit.errors import InputError
from seenit.evaluation.scenes import cluttered_scene
from seenit.media.entries import Entry
from seenit.media.list_rows import write_list
from seenit.media.photos import Photo, read_photo

_CATALOGUE = {  # label: sample, credit
    "Astronaut": ("astronaut.png", "NASA"),
    "Cameraman": ("camera.png", "Lav Varshney"),
    "Cat": ("chelsea.png", "Stefan van der Walt"),
    "Coffee": ("coffee.png", "Rachel Michetti"),
    "Deep field": ("hubble_deep_field.jpg", "NASA"),
    "Retina": ("retina.jpg", "Mikael Häggström"),
}
_NEVER_ADDED = "rocket.jpg"
_TABLE = "gravel.png"


@dataclass(frozen=True)
class Demo:
    catalogue: Path  # a list for `add`
    queries: Path  # a list for `search` and `eval`


def write_demo(folder: Path) -> Demo:
    """Write the photos, the queries and a list of each into `folder`."""
    demo = Demo(folder / "catalogue.csv", folder / "queries.csv")
    if not (folder / "queries" / "slanted.jpg").exists():  # an earlier demo may be written over
        for path in filter(Path.exists, (demo.catalogue, demo.queries, folder / "collection")):
            raise InputError(f"The demo would change {path}: give it a folder of its own.")
    photos = {label: _sample(sample).rgb for label, (sample, _) in _CATALOGUE.items()}
    items = []
    for label, (sample, credit) in _CATALOGUE.items():
        items.append(Entry(Path("photos", sample).with_suffix(".jpg"), label, metadata={"credit": credit}))
        save(photos[label], folder / items[-1].path)
    shown = {  # each query's file: the pictures in it, and its right answer
        "slanted.jpg": ([photos["Astronaut"]], "Astronaut", {}),
        "mirrored.jpg": ([photos["Coffee"][:, ::-1]], "Coffee", {}),
        "several.jpg": (
            [photos[label] for label in ("Cameraman", "Cat", "Coffee", "Astronaut")],
            "Cameraman",
            {"also": "Cat|Coffee|Astronaut"},
        ),
        "unknown.jpg": ([_sample(_NEVER_ADDED).rgb], None, {}),
    }
    queries, rng, table = [], np.random.default_rng(0), _sample(_TABLE).grey
    for name, (pictures, answer, others) in shown.items():
        queries.append(Entry(Path("queries", name), answer, metadata=others))
        save(cluttered_scene(pictures, rng, table=table).rgb, folder / queries[-1].path)
    write_list(demo.catalogue, items)
    write_list(demo.queries, queries)
    return demo


def _sample(name: str) -> Photo:
    """Read a file that ships inside scikit-image. Its own loaders might download one."""
    for package in importlib.metadata.distributions(name="scikit-image"):
        for file in package.files or ():
            if file.match(f"data/{name}"):  # the folder above differs between its versions
                return read_photo(Path(file.locate()))
    raise InputError("The demo uses scikit-image's sample photos: run `pip install scikit-image`.")
