#!/usr/bin/env python3
"""Fails if a folder of the library includes one that includes it, by any path."""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each layer, and those whose private headers it may include.
LAYERS = {
    "engine": {"engine"},
    "operators": {"engine", "operators"},
    "adapters": {"engine", "adapters"},
}
MOST_FILES = 59
INCLUDE = re.compile(r'^#include "(\w+/[^"]+)"', re.MULTILINE)


def problems() -> list[str]:
    found: list[str] = []
    # For each folder, the others that it includes, each with one example.
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for layer, allowed in LAYERS.items():
        for file in sorted((ROOT / layer).rglob("*.[ch]pp")):
            source = file.relative_to(ROOT)
            own = uses[source.parent]
            for header in map(Path, INCLUDE.findall(file.read_text(encoding="utf-8"))):
                if header.parts[0] not in allowed:
                    found.append(f"{source} may not include {header}")
                if header.parent != source.parent:
                    own[header.parent] = f"{source} includes {header}"
    for folder in uses:
        if sum(entry.is_file() for entry in (ROOT / folder).iterdir()) > MOST_FILES:
            found.append(f"{folder} has more than {MOST_FILES} files")
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        steps = [uses[user][used] for used, user in zip(circle, circle[1:], strict=False)]
        found.append("folders include each other:\n  " + "\n  ".join(steps))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
