"""A line that shows how far a long run has got."""

import sys
import time


class Progress:
    PATIENCE = 1.0
    WIDTH = 30

    def __init__(self, wanted: bool | None) -> None:
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._is_wanted = is_watched if wanted is None else wanted
        self._began = time.monotonic()
        self._line = ""

    def show(self, done: int, total: int) -> None:
        seconds = time.monotonic() - self._began
        if not self._is_wanted or seconds < self.PATIENCE:
            return
        share = min(done / total, 1) if total else 0
        bar = "█" * round(share * self.WIDTH)
        self._write(f"whilst: {bar:·<{self.WIDTH}} {share:4.0%} read, {seconds:.0f} s")

    def hide(self) -> None:
        if self._line:
            self._write(" " * len(self._line) + "\r")

    def _write(self, line: str) -> None:
        if line != self._line:
            print("\r" + line, end="", file=sys.stderr, flush=True)
        self._line = line
