"""Writes docs/api.md from the public names' signatures, docstrings and comments. Run it with `make docs`."""

import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import seenit
from seenit.collection.base import CAPABILITIES

PAGE = Path(__file__).with_name("api.md")

_INTRODUCTION = """\
# The Python API

<!-- Written by `make docs` from the source. -->

`db` is what `seenit.open` returns, for a folder or a server. A name that starts with `seenit.` needs only
`import seenit`. The others are what those return, or hold the keyword options that a method takes.
A photo (`PhotoSource`) is a path, an open file, bytes, a Pillow image or an array. A `Box` is x, y, width and
height in pixels, and a `Position` a latitude and longitude. `F32`, `I64`, `U8` and the like
are numpy arrays of that type. `Sources` are [any of these](python.md#sources).

The [commands](cli.md) and the [HTTP API](server.md#the-http-api) have pages of their own.
"""

# Each section lists exports by name, and what is reached through them as "module:name".
SECTIONS = {
    "Collections": """open BaseCollection Collection Item Picture
        records.keeping:MergeReport records.keeping:Removal records.keeping:Facet suggest_outline
        media.cutouts:SuggestedOutline preview_list ingest.lists:ListPreview
        AddReport Outcome records.items:Progress
        records.items:Info records.items:CheckReport RereadReport records.rereading:UnreadPicture""",
    "Searching": """records.options:SearchOptions Result Hit to_dataframe compare evaluate
        Forecast records.forecasts:Concern records.forecasts:Subject Model""",
    "Starting": "warm WarmReport",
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

# What a user reaches through `db`, by the class that declares it.
_REACHED_AS = {"BaseCollection": "db"} | {f"Base{name.title()}": f"db.{name}" for name in CAPABILITIES}

# What only seenit's own layers call. The first were never offered; the second were, and keep working.
_PRIVATE = re.compile(
    r"_.*|run_.*|link|snapshot|recognise|exchange|codebook|device|stamps|remove_names|delete"
    r"|items_passing|read_facets|merge_ids|showing|shown|shows_first"
    r"|edited|of|completed_for|vocabulary|recipe"
)
_PLUMBING = re.compile(
    r"put(_.*)?|preparer?|settle|commit|page|edit_ids|remove_ids|source_prefix|append_views|start|note"
    r"|kept_codebook|video_file|read_frame|cut|write_clip|exported|by_picture|holds|was_replaced|fields|named"
    r"|history|replaced_source|replaced_digest|stamp|uploaded"
)
_UNSEEN_TYPES = re.compile(r"builtins\.| \| Entry \| Skipped")  # the command line passes those two
_LONGEST_LINE = 100


def page() -> str:
    plumbing: list[str] = []
    parts = [
        _INTRODUCTION,
        " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS) + "\n",
    ]
    for title, names in SECTIONS.items():
        entries = (text for name in names.split() for text in _entry(name, plumbing))
        parts += [f"## {title}\n", *(f"{text}\n" for text in entries if text)]
    about = "seenit's own layers use these. They keep working, but no ordinary program needs them:"
    listed = textwrap.fill(", ".join(f"`{name}`" for name in plumbing) + ".", 110)
    return "\n".join([*parts, "## Plumbing\n", f"{about}\n", f"{listed}\n"])


def _entry(name: str, plumbing: list[str]) -> Iterator[str]:
    """Yield the paragraphs about one name, and add to `plumbing` the members that they leave out."""
    exported = ":" not in name
    thing = getattr(seenit, name) if exported else pkgutil.resolve_name(f"seenit.{name}")
    source = inspect.getsource(thing)
    node: Any = ast.parse(source).body[0]
    reached_as = _REACHED_AS.get(node.name)
    yield f"### {reached_as or 'seenit.' * exported + node.name}"
    if isinstance(node, ast.FunctionDef):
        yield from (_displayed(node, node.name), _docstring(node))
        return
    if reached_as:  # its base classes only divide the source among files
        yield f"{_docstring(node)} Its class is `{'seenit.' * exported}{node.name}`."
        own = [each for each in thing.__mro__ if each.__module__.startswith("seenit.")]
        ordered = [*own[1:], thing]
        members = [member for each in ordered for member in ast.parse(inspect.getsource(each)).body[0].body]
    else:
        constructors = [each for each in node.body if _name_of(each) == "__init__" and exported]
        yield from (_displayed(each, node.name) for each in constructors)
        yield _docstring(node)
        bases = [f"`{base.__name__}`" for base in thing.__bases__ if base.__name__ not in ("object", "ABC")]
        yield f"Extends {' and '.join(bases)}." if bases else ""
        inherited = {name for base in thing.__bases__ for name in dir(base)}
        members = [each for each in node.body if not _is_method(each) or each.name not in inherited]
    named = {_name_of(each): each for each in members if not _PRIVATE.fullmatch(_name_of(each) or "_")}
    is_record = any(isinstance(each, ast.AnnAssign) for each in node.body) and node.name != "Item"
    for each in [each for each in named if _PLUMBING.fullmatch(each)]:
        if _is_method(named[each]) or not is_record:  # a hit's `page` is no plumbing
            plumbing.append(f"{reached_as or node.name}.{each}")
            del named[each]
    yield _fields(named.values(), source.splitlines()) if not reached_as else ""
    yield from (_method(each, reached_as) for each in named.values() if _is_method(each))


def _is_method(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef)


def _name_of(node: Any) -> str | None:
    return node.name if _is_method(node) else _code(node.target) if isinstance(node, ast.AnnAssign) else None


def _docstring(node: Any) -> str:
    return ast.get_docstring(node) or ""


def _fields(members: Iterable[ast.AST], lines: list[str]) -> str:
    rows = []
    for field in members:
        if isinstance(field, ast.AnnAssign):
            default = re.sub(r"field\(.*", "", ast.unparse(field.value)) if field.value else ""
            comment = lines[(field.end_lineno or 0) - 1].partition("  # ")[2]
            kind: Any = field.annotation
            if ast.unparse(kind).startswith("Annotated["):  # with an `Option`, which holds the note
                kind, comment = kind.slice.elts[0], kind.slice.elts[1].args[0].value
            declared = f"{_code(field.target)}: {_code(kind)}" + f" = {default}" * bool(default)
            rows.append(declared + f"  # {comment}" * bool(comment))
    return "\n".join(["```py", *rows, "```"]) if rows else ""


def _method(node: ast.FunctionDef, reached_as: str | None) -> str:
    decorators = {ast.unparse(each) for each in node.decorator_list}
    is_property = decorators & {"property", "cached_property"}
    heading = f"{node.name}: {_code(node.returns)}" if is_property else _signature(node, node.name)
    note = ", called on the class" if decorators & {"classmethod", "staticmethod"} else ""
    if "Capability" in decorators:  # which has a section of its own
        return ""
    if reached_as:  # a heading, so that the site's search and contents lead to it
        declared = f"`{heading}`" if is_property else _displayed(node, node.name)
        return f"#### {reached_as}.{node.name}\n\n{declared}\n\n{_docstring(node)}".rstrip()
    return f"- `{heading}`{note}\n\n{textwrap.indent(_docstring(node), '    ')}".rstrip()


def _displayed(node: ast.FunctionDef, name: str) -> str:
    """Give a long signature a line for each parameter."""
    if len(line := _signature(node, name)) <= _LONGEST_LINE:
        return f"`{line}`"
    return f"```py\n{_signature(node, name, spread=True)}\n```"


def _signature(node: ast.FunctionDef, name: str, spread: bool = False) -> str:
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg) and argument.annotation:
            argument.annotation = ast.Name(_code(argument.annotation))
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args)).replace("=", " = ")
    if spread:
        arguments = "".join(f"\n    {each}," for each in re.split(r", (?=\*|/|\w+:)", arguments)) + "\n"
    return f"{name}({arguments})" + ("" if node.name == "__init__" else f" -> {_code(node.returns)}")


def _code(node: Any) -> str:
    """Spell a type as a user would, without the quotes that put off an import."""
    is_quoted = isinstance(node, ast.Constant) and node.value
    text = node.value if is_quoted else re.sub(r"'([A-Z][^']*)'", r"\1", ast.unparse(node))
    return _UNSEEN_TYPES.sub("", text).replace("os.PathLike[str]", "PathLike")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
