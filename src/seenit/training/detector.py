"""Teaching the change detector, in torch. `verify.changes` runs what it learns."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from seenit.jit.arrays import F32, U8
from seenit.jit.lanes import WIDTH
from seenit.verify.changes import CONTEXT_LAYER, DILATIONS, N_CLASSES
from seenit.verify.cues import N_CUES

Lesson = tuple[np.ndarray, U8, bool | None]  # cues; each cell's class; whether the pictures show one thing

_BATCH = 32
_CLASS_WEIGHTS = (1.0, 2.0, 2.0, 1.0)
_UNSEEN = -100  # the class that torch's loss leaves out


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.widen, self.narrow = nn.Conv2d(N_CUES, 2 * WIDTH, 1), nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.layers = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=step, dilation=step) for step in DILATIONS.tolist()
        )
        self.context, self.head = nn.Linear(2 * WIDTH, WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.odds, self.classes = nn.Linear(WIDTH, 1), nn.Conv2d(WIDTH, N_CLASSES, 1)

    def forward(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        visible = cues[:, :1]
        count = visible.sum((2, 3)) + 1

        def pooled(planes: Tensor) -> Tensor:
            most = nn.functional.adaptive_max_pool2d(planes, 1).flatten(1)
            return torch.cat([planes.sum((2, 3), dtype=torch.float32) / count, most.float()], 1)

        state = self.narrow(self.widen(cues).relu())
        visible = visible.to(state.dtype)
        state = state * visible
        for number, layer in enumerate(self.layers):
            active = state.relu()
            if number == CONTEXT_LAYER:
                state = state + self.context(pooled(active))[:, :, None, None]
            state = (state + layer(active)) * visible
        active = state.relu()
        return self.classes(active).float(), self.odds(self.head(pooled(active)).relu())[:, 0].float()

    def weights(self) -> F32:
        """Return the (rows, 16) array that the kernel reads."""
        layers = [*self.layers[:CONTEXT_LAYER], self.context, *self.layers[CONTEXT_LAYER:]]
        blocks = []
        for layer in (self.widen, self.narrow, *layers, self.head, self.odds, self.classes):
            weight, bias = (each.detach().numpy() for each in layer.parameters())
            inputs = np.moveaxis(weight, 1, -1).reshape(
                len(weight), -1
            )  # tap by tap, then channel by channel
            rows = np.pad(np.vstack([bias, inputs.T]), ((0, 0), (0, -len(weight) % WIDTH)))
            blocks += np.hsplit(rows, rows.shape[1] // WIDTH)
        return np.vstack(blocks)


def train_detector(lessons: Sequence[Lesson], epochs: int, rng: Generator) -> F32:
    torch.manual_seed(int(rng.integers(2**31)))
    # Turning a grid changes no cue, so all are laid on their side, to fill batches with little padding.
    lessons = [
        (cues.swapaxes(1, 2), classes.T, right) if len(classes) > len(classes.T) else (cues, classes, right)
        for cues, classes, right in lessons
    ]
    detector = Detector().to(memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]
    optimiser = torch.optim.AdamW(detector.parameters(), weight_decay=0.05, fused=True)
    steps = epochs * -(-len(lessons) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.15)
    for _ in range(epochs):
        for cues, classes, right in _batches(lessons, rng):
            with torch.autocast("cpu", torch.bfloat16):
                scores, odds = detector(cues.contiguous(memory_format=torch.channels_last))
            by_cell = nn.functional.cross_entropy(scores, classes, torch.tensor(_CLASS_WEIGHTS))
            by_pair = nn.functional.binary_cross_entropy_with_logits(
                odds, right.nan_to_num(), right.isfinite().float()
            )
            optimiser.zero_grad()
            (2 * by_cell + by_pair).backward()
            nn.utils.clip_grad_norm_(detector.parameters(), 2)
            optimiser.step()
            schedule.step()
    return detector.weights()


def _batches(lessons: Sequence[Lesson], rng: Generator) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    shapes = np.array([classes.shape for _, classes, _ in lessons])
    jittered = shapes + 2 * rng.random(shapes.shape)
    order = np.lexsort((jittered[:, 0], jittered[:, 1] // 3))
    for start in rng.permutation(np.arange(0, len(order), _BATCH)):
        rows = order[start : start + _BATCH]
        height, width = shapes[rows].max(0)
        cues = np.zeros((len(rows), height, width, N_CUES), np.float16)
        classes = np.zeros((len(rows), height, width), np.int64)
        for at, row in enumerate(rows):
            part = at, slice(shapes[row, 0]), slice(shapes[row, 1])
            cues[part], classes[part] = np.moveaxis(lessons[row][0], 0, -1), lessons[row][1]
        classes[cues[..., 0] == 0] = _UNSEEN
        flips = [axis for axis in (-1, -2) if rng.random() < 0.5]
        planes = (
            torch.from_numpy(cues).permute(0, 3, 1, 2).float().flip(flips),
            torch.from_numpy(classes).flip(flips),
        )
        turned = rng.random() < 0.5
        right = torch.tensor([np.nan if lessons[row][2] is None else float(lessons[row][2]) for row in rows])
        yield planes[0].mT if turned else planes[0], planes[1].mT if turned else planes[1], right
