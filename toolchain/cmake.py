#!/usr/bin/env python3
"""Run CMake for the bundled HDF5, fetching CMake and Ninja if the system's will not do."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys

from wheels import unpack

OLDEST_CMAKE = (3, 26)


def system_cmake() -> str | None:
    path = shutil.which("cmake")
    if path is None:
        return None
    banner = subprocess.run([path, "--version"], capture_output=True, text=True, check=False).stdout
    version = tuple(int(part) for part in re.findall(r"\d+", banner)[:2])
    return path if version >= OLDEST_CMAKE else None


def main() -> None:
    cmake = system_cmake() or str(unpack("cmake", "3.31.6") / "cmake/data/bin/cmake")
    if shutil.which("make") is None:
        ninja = unpack("ninja", "1.11.1.4") / "ninja-1.11.1.4.data/scripts"
        os.environ["PATH"] = f"{ninja}{os.pathsep}{os.environ['PATH']}"
        os.environ["CMAKE_GENERATOR"] = "Ninja"
    os.execv(cmake, [cmake, *sys.argv[1:]])


if __name__ == "__main__":
    main()
