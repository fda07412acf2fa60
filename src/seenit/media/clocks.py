"""Streams whose clock may start again, as MPEG-TS does where recordings were joined."""

from collections.abc import Iterator

import av

_BACKWARDS_S = 0.1  # less may be a stamp that the demuxer has guessed
_FORWARDS_S = 600.0  # less is a gap in the recording. A clock that falls far enough reads as 26 hours later
_MOST_HELD = 2000  # packets; some streams mark no keyframes


def may_restart(container: av.container.InputContainer) -> bool:
    return bool(container.format.flags & av.format.Flags.ts_discont.value)  # type: ignore[operator]


class SteadyClock:
    """Restamps a stream's packets, from its first on, so that each recording follows the one before."""

    def __init__(self, time_base: float, frame_rate: float) -> None:
        self.restarted = False
        self._time_base, self._frame_ticks = time_base, round(1 / (frame_rate * time_base))
        self._offset, self._end = 0, 0
        self._last: int | None = None

    def restamp(self, packet: av.Packet) -> None:
        if packet.dts is not None:
            if packet.pts is not None and self._jumps(packet.dts, packet.pts):
                packet.pts = self._end - self._offset  # the demuxer guessed it from the next recording
            if self._last is not None and self._jumps(self._last, packet.dts):
                self._offset = self._end - (packet.dts if packet.pts is None else packet.pts)
                self.restarted = True
            self._last = packet.dts
            packet.dts += self._offset
        if packet.pts is not None:
            packet.pts += self._offset
        if (shown := packet.dts if packet.pts is None else packet.pts) is not None:
            self._end = max(self._end, shown + (packet.duration or self._frame_ticks))

    def _jumps(self, earlier: int, later: int) -> bool:
        return not -_BACKWARDS_S < (later - earlier) * self._time_base < _FORWARDS_S


def from_keyframe_before(packets: Iterator[av.Packet], stamp: float) -> Iterator[av.Packet]:
    """Seek by reading: leave out the packets that come before the last keyframe at or before `stamp`."""
    held: list[av.Packet] = []
    for packet in packets:
        is_past = packet.pts is not None and packet.pts > stamp
        if packet.is_keyframe and packet.pts is not None and not is_past:
            held.clear()
        held.append(packet)
        if is_past or len(held) > _MOST_HELD:
            break
    yield from held
    yield from packets
