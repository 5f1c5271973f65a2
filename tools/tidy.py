#!/usr/bin/env python3
"""For tools/lint.sh: runs clang-tidy on the given sources.

Most of its time goes on parsing headers, so the sources of each CMake target are joined into one
text, which stands in for the first of them. Including them would not do, since some checks look
only at the main file.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = [
    "clang-tidy-22",
    "-p=build/lint",
    "--quiet",
    # The stable sorts of libstdc++ 12 and Boost call a function that the former deprecates.
    "--extra-arg=-Wno-deprecated-declarations",
]


def by_target(sources: list[Path]) -> list[list[Path]]:
    """A source that no target compiles stands alone."""
    targets = {
        Path(entry["file"]): re.findall(r"CMakeFiles/(\S+)\.dir/", entry["command"])[0]
        for entry in json.loads(Path("build/lint/compile_commands.json").read_text())
    }
    groups: dict[str, list[Path]] = defaultdict(list)
    for source in sources:
        groups[targets.get(source, str(source))].append(source)
    return list(groups.values())


def tidy(sources: list[Path]) -> bool:
    """Prints what it finds, at the places in the sources themselves."""
    lines = {source: source.read_text().split("\n") for source in sources}
    places = [f"{path}:{n + 1}:" for path, text in lines.items() for n in range(len(text))]
    with tempfile.TemporaryDirectory() as scratch:
        joined, overlay = Path(scratch, "joined"), Path(scratch, "overlay")
        joined.write_text("\n".join(line for text in lines.values() for line in text))
        root = {"type": "file", "name": str(sources[0]), "external-contents": str(joined)}
        overlay.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [root]}))
        joining = [f"--vfsoverlay={overlay}", "--checks=-readability-duplicate-include"]
        command = [*TIDY, *(joining if len(sources) > 1 else []), str(sources[0])]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        place = re.compile(rf"{re.escape(str(sources[0]))}:(\d+):")
        print(place.sub(lambda found: places[int(found[1]) - 1], run.stdout + run.stderr))
    return run.returncode == 0


def main() -> int:
    groups = by_target([Path(name).resolve() for name in sys.argv[1:]])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(tidy, sorted(groups, key=len, reverse=True)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
