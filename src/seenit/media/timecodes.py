"""Frame numbers and SMPTE timecodes, as video editors count them."""

import re
from dataclasses import dataclass

_STANDARD_RATES = [rate * pull for rate in (24, 30, 48, 60, 120) for pull in (1, 1000 / 1001)] + [25, 50, 100]
_WAVERING = 0.02  # a phone's average rate is within this of the one that it aims at
_TIMECODE = re.compile(r"(\d\d):([0-5]\d):([0-5]\d)([:;.])(\d{2,3})", re.ASCII)


@dataclass(frozen=True)
class Timebase:
    """How the seconds of one video become frames and timecodes."""

    frame_rate: float  # the video's own, on average
    first_s: float = 0.0  # when its first frame is shown
    first_timecode: str | None = None  # of that frame, if the file has one

    @property
    def rate(self) -> float:
        """The frames a second that an editor counts: a standard rate, or else a whole number."""
        nearest = min(_STANDARD_RATES, key=lambda rate: abs(rate - self.frame_rate))
        return nearest if abs(nearest / self.frame_rate - 1) < _WAVERING else max(1, round(self.frame_rate))

    @property
    def drops(self) -> bool:
        """Whether labels are skipped so as to keep to the clock: at 29.97, unless the file's own are not."""
        own = _TIMECODE.fullmatch(self.first_timecode or "")
        return self.rate % 1 > 0 and round(self.rate) in (30, 60) and not (own and own[4] == ":")

    @property
    def first_frame(self) -> int:
        if (own := _TIMECODE.fullmatch(self.first_timecode or "")) is None:
            return 0
        minutes = 60 * int(own[1]) + int(own[2])
        labels = (60 * minutes + int(own[3])) * round(self.rate) + int(own[5])
        return labels - self._dropped * (minutes - minutes // 10)

    def frame_at(self, seconds: float) -> int:
        """Return the number of the frame that starts nearest to a time, counted from timecode zero."""
        return self.first_frame + max(0, round((seconds - self.first_s) * self.rate))

    def timecode_of(self, frame: int) -> str:
        whole, dropped = round(self.rate), self._dropped
        tens, rest = divmod(frame, 600 * whole - 9 * dropped)  # each tenth minute keeps all its labels
        labels = frame + dropped * (9 * tens + max(0, rest - dropped) // (60 * whole - dropped))
        seconds, frames = divmod(labels, whole)
        mark = ";" if dropped else ":"
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frames:02}"

    @property
    def _dropped(self) -> int:
        return round(self.rate) // 15 if self.drops else 0
