"""Landmarks as users hold them. A folder and a server's URL both implement this, and answer alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seenit.landmarks.records import (
    Bounds,
    BuildReport,
    LandmarkOptions,
    LandmarkResult,
    Region,
    Reply,
    Spot,
    checked_region_size,
)
from seenit.records.options import checked_position

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.landmarks.device import LandmarkDevice
    from seenit.media.photos import PhotoSource

BuildProgress = Callable[[int, int], None]  # is told the photos that are done, and the total


class BaseLandmarks(ABC):
    """The geotagged photos of a collection, searched in a few bytes. Any number of threads may share it."""

    def __init__(self, model: Callable[[], "Model"]) -> None:
        self._model = model

    @cached_property
    def device(self) -> "LandmarkDevice":
        """This end of the link, with its cache of codebooks."""
        from seenit.landmarks.device import LandmarkDevice

        return LandmarkDevice(self, self._model())

    def search(
        self, photo: "PhotoSource", near: Sequence[float] | None = None, **options: Any
    ) -> LandmarkResult:
        """Name the landmark in a photo taken `near` a latitude and longitude, by default those of its EXIF.

        The photo is described in this process. The options are the fields of `LandmarkOptions`.
        """
        return self.device.search(photo, checked_position(near), LandmarkOptions(**options))

    def kept_codebook(self, tag: int, form: str, bits: int | None = None) -> bytes | None:
        """Return a codebook's packet, if an earlier download has left it on this machine."""
        return None

    def build(
        self,
        *,
        region_size: int | None = None,
        afresh: bool = False,
        jobs: int | None = None,
        progress: BuildProgress | None = None,
    ) -> BuildReport:
        """Divide the geotagged photos into regions of about `region_size` landmarks, and learn codebooks.

        Regions whose photos have not changed are kept, unless the size is new or `afresh` is set.
        """
        return self.run_build(checked_region_size(region_size), afresh, jobs, progress)

    # What a folder and a server each provide.

    @abstractmethod
    def run_build(
        self, region_size: int | None, afresh: bool, jobs: int | None, progress: BuildProgress | None
    ) -> BuildReport:
        """`build`, with a size that has been checked."""

    @abstractmethod
    def regions(self) -> list[Region]:
        """Return the regions, oldest first."""

    @abstractmethod
    def spots(self, bounds: Bounds | None = None) -> list[Spot]:
        """Return the geotagged items within `bounds`, gathered into a few thousand spots at most."""

    @abstractmethod
    def exchange(self, packet: bytes, top: int = 10) -> Reply:
        """Answer one of a device's messages, with up to `top` hits."""

    @abstractmethod
    def codebook(self, tag: int, form: str, bits: int | None = None) -> bytes:
        """Return a codebook's packet, or its first `bits`. A stale tag raises `NotFoundError`."""
