"""The scan log of a served collection. All of it needs the key to manage."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from seenit.client.transport import SLOW_ANSWER, RemoteCapability
from seenit.scans.base import AssignRequest, BaseScans
from seenit.scans.records import Scan, ScanAssignment, ScanGroup, ScanSettings, ScanState, ScanSummary


class RemoteScans(RemoteCapability, BaseScans):
    """See `BaseScans`."""

    def settings(self) -> ScanSettings:
        return self._transport.call(ScanSettings, "GET", "scans/settings")

    def run_configure(self, changes: Mapping[str, Any]) -> ScanSettings:
        return self._transport.call(ScanSettings, "PATCH", "scans/settings", json=changes, repeatable=True)

    def page(self, before: int | None, limit: int) -> builtins.list[Scan]:
        return self._transport.call(list[Scan], "GET", "scans", params={"before": before, "limit": limit})

    def run_summary(self, top: int) -> ScanSummary:
        return self._transport.call(ScanSummary, "GET", "scans/summary", params={"top": top})

    def run_review(self, limit: int) -> builtins.list[ScanGroup]:
        params = {"limit": limit}
        return self._transport.call(
            list[ScanGroup], "GET", "scans/review", params=params, timeout=SLOW_ANSWER
        )

    def run_assign(self, request: AssignRequest) -> ScanAssignment:
        return self._transport.order(ScanAssignment, "scans/assignments", json=asdict(request))

    def run_mark(self, ids: Sequence[int], state: ScanState) -> builtins.list[Scan]:
        return self._transport.ask(list[Scan], "scans/marks", json={"scans": ids, "state": state})

    def run_remove(self, ids: Sequence[int] | None) -> int:
        if ids is None:
            return self._transport.call(dict[str, int], "DELETE", "scans", timeout=SLOW_ANSWER)["removed"]
        return self._transport.order(dict[str, int], "scans/removals", json={"scans": ids})["removed"]

    def run_content(self, scan_id: int) -> bytes:
        return self._transport.send("GET", f"scans/{scan_id}/content")
