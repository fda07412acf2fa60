"""What a device tells the collection of each frame, in the published codings."""

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, SIGNED_FEATURES, Revv
from seenit.codes.selection import merits_of
from seenit.features.extract import pyramid_of
from seenit.features.keypoints import Keypoints
from seenit.features.patches import describe_patches, frames_of
from seenit.features.tracking import Tracker
from seenit.jit.arrays import U32, Bool
from seenit.media.photos import Photo
from seenit.wire.signatures import is_same_frame, write_propagated, write_signature
from seenit.wire.stream import DETECTED, ReportWriter, Style

_DETECT_EVERY = 30  # frames
_BATCH = 10  # frames in a report
_LOCAL_INLIERS = 25  # "sfp-local" sends nothing while a cached view has this many


class SignatureCoder:
    """Signs a frame's own keypoints on a detection frame, and those carried on from it on the others."""

    def __init__(self, style: Style, model: Model) -> None:
        self._style, self._model, self._revv = style, model, Revv.of(model)
        self._tracker = Tracker()
        self.restart()

    def restart(self) -> None:
        """Go on as if nothing had been sent."""
        self._keypoints = Keypoints(np.zeros((0, 4), np.float32))
        self._detected, self._age = 0, _DETECT_EVERY  # keypoints at the last detection, and frames since
        self.held: U32 = np.zeros(CELLS_AT[self._style.level], np.uint32)  # as the collection will decode it
        self._visited: Bool = self.held > 0  # by the last frame
        self._report = ReportWriter()

    def code(self, photo: Photo, inliers: int) -> list[ReportWriter]:
        """Return the reports to send now. `inliers` are the most that any item in view has."""
        flow = self._tracker.advance(photo, self._keypoints.xy)
        self._age += 1
        if self._style.coding == "sfp-local" and inliers >= _LOCAL_INLIERS:
            self._keypoints, self._age = self._keypoints[:0], _DETECT_EVERY
            return self._flush()
        if self._age >= _DETECT_EVERY or 2 * np.count_nonzero(flow.found) < self._detected:
            return self._flush() + self._detect(photo)
        self._keypoints = flow.carry(self._keypoints)[flow.found]
        self._propagate(photo)
        return self._flush() if self._report.n_frames >= _BATCH else []

    def _detect(self, photo: Photo) -> list[ReportWriter]:
        query = Query.from_photo(photo, self._model)
        merits = merits_of(query.keypoints, query.vectors, query.region, self._model.vocabulary)
        best = query[np.argsort(-merits)[:SIGNED_FEATURES]]
        self.held = self._revv.sign(best.vectors)[: len(self.held)]
        self._visited = self.held > 0
        if self._style.coding != "independent":
            self._keypoints, self._detected, self._age = best.keypoints, len(best.keypoints), 0
        self._report.content, self._report.n_frames = DETECTED, 1
        write_signature(self._report.bits, self.held, self._style.level)
        return self._flush()

    def _propagate(self, photo: Photo) -> None:
        pyramid = pyramid_of(photo.grey, photo.region)
        vectors = self._model.vocabulary.project(describe_patches(pyramid, frames_of(self._keypoints)))
        visited = self._revv.sign(vectors)[: len(self.held)] > 0
        repeated = self._style.repeats and is_same_frame(self._visited, visited)
        if self._style.repeats:
            self._report.bits.field(repeated, 1)
        if not repeated:
            self.held = write_propagated(self._report.bits, self.held, visited)
        self._visited = visited
        self._report.n_frames += 1

    def _flush(self) -> list[ReportWriter]:
        report, self._report = self._report, ReportWriter()
        return [report] if report.n_frames else []
