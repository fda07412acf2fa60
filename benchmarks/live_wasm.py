"""The live device in WebAssembly, run in Node: its recognition, bitrate, CPU time and memory."""

import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import seenit
from benchmarks.common import arguments, print_table
from benchmarks.live import CLIPS, decoded, fill, score, truth_of
from benchmarks.live_clips import FOV
from seenit.records.options import Filter
from seenit.scanner.models import model_file
from seenit.wire.header import digest_of
from tests.scanner.bridge import NodeEngine, watch_connected


def measured(db: seenit.Collection, data: Path, clip: str) -> list[str]:
    frames = decoded(data, clip)
    rate = (len(frames) - 1) / frames[-1][1]
    with closing(NodeEngine()) as engine:
        scout = engine.open_scout(engine.open_model(model_file(db.model)), digest_of(db.model, "local"))
        steps = watch_connected(engine, scout, db.link(Filter()), (f[2].grey for f in frames), rate, FOV)
        watched = [
            SimpleNamespace(
                frame=number,
                time_s=number / rate,
                hits=[SimpleNamespace(label=each["record"][1]) for each in shown],
                up_bits=up,
                down_bits=down,
            )
            for number, (shown, up, down) in enumerate(steps)
        ]
    got = score(watched, truth_of(data, clip, len(frames)))
    times = (np.percentile(engine.ms[name], (50, 95)) for name in ("follow", "look_connected"))
    seen = f"{got['up']:.2f}", f"{got['down']:.1f}", f"{got['right']:.1f}%", f"{got['false']:.1f}%"
    return [
        clip,
        *seen,
        *(f"{median:.1f}, {most:.1f}" for median, most in times),
        f"{engine.memory / 1e6:.0f}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--db", type=Path, help="keep the collection here, for a quicker rerun")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, seenit.open(options.db or Path(folder) / "db") as db:
        fill(db, options.data)
        header = ["Clip", "Up", "Down", "Clear views", "False", "Follow, ms", "Look, ms", "Memory, MB"]
        print_table(header, [measured(db, options.data, clip) for clip in CLIPS])


if __name__ == "__main__":
    main()
