"""Writes docs/api.md from the public names' signatures, docstrings and comments. Run it with `make docs`."""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import seenit

PAGE = Path(__file__).with_name("api.md")

_INTRODUCTION = """\
# The Python API

<!-- Written by `make docs` from the source. -->

A name that starts with `seenit.` needs only `import seenit`. The others are what those return, or hold the
keyword options that a method takes. A photo (`PhotoSource`) is a path, bytes, a Pillow image or an array. A
`Box` is x, y, width and height in pixels, and a `Position` a latitude and longitude. `F32`, `I64`, `U8`
and the like are numpy arrays of that type.

For HTTP, run `seenit serve` and open its OpenAPI page at `/docs`, or fetch `/openapi.json`;
[server.md](server.md#the-http-api) has a summary. The commands are in [cli.md](cli.md).
"""

# Each section lists exports by name, and what is reached through them as "module:name".
SECTIONS = {
    "Collections": """open BaseCollection collection.catalogue:BaseCatalogue Collection Item Picture
        records.keeping:MergeReport records.keeping:Removal records.keeping:Facet suggest_outline
        media.cutouts:SuggestedOutline AddReport Outcome records.items:Progress
        records.items:Info records.items:CheckReport""",
    "Searching": "records.options:SearchOptions Result Hit compare evaluate Model",
    "The scan log": """scans.base:BaseScans scans.records:ScanSettings scans.records:Scan
        scans.records:ScanGroup scans.records:ScanSummary scans.records:ScanAssignment evaluate_scans""",
    "The scanner": "PackReport",
    "Groups": """ItemGroup records.groups:GroupingProgress records.groups:ItemAlignment overlay
        draw.differences:Overlay""",
    "Live": "encode Watched",
    "Video": """Moment video.records:Timeline video.records:Shot video.records:Keyframe Presence
        video.report_records:Interval""",
    "Footage": "footage.base:BaseFootage Excerpt footage.records:FrameOutline media.playback:Playback",
    "Landmarks": """landmarks.base:BaseLandmarks landmarks.records:LandmarkOptions LandmarkResult
        landmarks.records:Region landmarks.records:BuildReport to_geojson""",
    "Places": """places.base:BasePlaces places.records:LocateOptions Location places.records:Candidate
        places.records:Place places.records:LearnReport places.records:Tuning evaluate_places""",
    "Tracks": """tracks.base:BaseTracks tracks.files:ReadOptions tracks.records:TrackOptions Track TrackQuery
        Selection tracks.records:Recording tracks.records:TrackResult tracks.records:TrackHit
        tracks.records:CameraVideo save_motion_clip hosvd Tucker""",
    "Vectors": """ITQ HammingIndex vectors.base:BaseVectors vectors.records:VectorOptions
        vectors.records:Neighbours vectors.records:VectorSet vectors.records:VectorsAdded
        vectors.records:VectorsRemoved""",
    "Errors": "SeenitError InputError LimitError NotFoundError CollectionError RemoteError",
}

# Methods that only seenit's own layers call.
_PLUMBING = re.compile(
    r"_.*|run_.*|link|snapshot|recognise|exchange|codebook|device|stamps|remove_names|delete"
    r"|items_passing|read_facets|merge_ids|showing|shown|shows_first"
    r"|edited|of|completed_for|vocabulary|recipe"
)


def page() -> str:
    parts = [
        _INTRODUCTION,
        " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS) + "\n",
    ]
    for title, names in SECTIONS.items():
        parts += [f"## {title}\n", *(f"{text}\n" for name in names.split() for text in _entry(name) if text)]
    return "\n".join(parts)


def _entry(name: str) -> Iterator[str]:
    exported = ":" not in name
    thing = getattr(seenit, name) if exported else pkgutil.resolve_name(f"seenit.{name}")
    source = inspect.getsource(thing)
    node: Any = ast.parse(source).body[0]
    yield f"### {'seenit.' * exported}{node.name}"
    if isinstance(node, ast.FunctionDef):
        yield from (f"`{_signature(node, node.name)}`", _docstring(node))
        return
    bases = [f"`{base.__name__}`" for base in thing.__bases__ if base.__name__ not in ("object", "ABC")]
    functions = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    yield from (
        f"`{_signature(each, node.name)}`" for each in functions if each.name == "__init__" and exported
    )
    yield _docstring(node)
    yield f"Extends {' and '.join(bases)}." if bases else ""
    yield _fields(node, source.splitlines())
    inherited = {name for base in thing.__bases__ for name in dir(base)}
    own = [each for each in functions if each.name not in inherited and not _PLUMBING.fullmatch(each.name)]
    yield from map(_method, own)


def _docstring(node: Any) -> str:
    return ast.get_docstring(node) or ""


def _fields(node: ast.ClassDef, lines: list[str]) -> str:
    rows = []
    for field in node.body:
        if isinstance(field, ast.AnnAssign):
            default = re.sub(r"field\(.*", "", ast.unparse(field.value)) if field.value else ""
            comment = lines[(field.end_lineno or 0) - 1].partition("  # ")[2]
            kind: Any = field.annotation
            if ast.unparse(kind).startswith("Annotated["):  # with an `Option`, which holds the note
                kind, comment = kind.slice.elts[0], kind.slice.elts[1].args[0].value
            code = (_code(field.target), _code(kind), default)
            cells = [*(f"`{text}`" if text else "" for text in code), comment]
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(["| Field | Type | Default | Note |", "|---|---|---|---|", *rows]) if rows else ""


def _method(node: ast.FunctionDef) -> str:
    decorators = {ast.unparse(each) for each in node.decorator_list}
    is_property = decorators & {"property", "cached_property", "Capability"}
    heading = f"{node.name}: {_code(node.returns)}" if is_property else _signature(node, node.name)
    note = ", called on the class" if decorators & {"classmethod", "staticmethod"} else ""
    return f"- `{heading}`{note}\n\n{textwrap.indent(_docstring(node), '  ')}".rstrip()


def _signature(node: ast.FunctionDef, name: str) -> str:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg) and argument.annotation:
            argument.annotation = ast.Name(_code(argument.annotation))
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    return f"{name}({arguments})" + ("" if node.name == "__init__" else f" -> {_code(node.returns)}")


def _code(node: Any) -> str:
    """Spell a type as a user would, without the quotes that put off an import."""
    text = ast.unparse(node).replace("builtins.", "")
    return (
        node.value
        if isinstance(node, ast.Constant) and node.value
        else re.sub(r"'([A-Z][^']*)'", r"\1", text)
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
