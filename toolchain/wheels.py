"""Unpack tools from PyPI wheels into `.tools/`, without root, pip or a virtual environment."""

import hashlib
import io
import os
import platform
import re
import shutil
import sys
import tempfile
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"
INDEX = os.environ.get("PIP_INDEX_URL", "https://pypi.org/simple")


def wheel_url(name: str, version: str) -> str:
    """The address of this machine's wheel of a release, ending in `#sha256=...`."""
    page = f"{INDEX.rstrip('/')}/{name}/"
    with urllib.request.urlopen(page) as response:
        links: list[str] = re.findall(r'href="([^"]+)"', response.read().decode())
    tag = "macosx" if sys.platform == "darwin" else f"manylinux[^/]*{platform.machine()}"
    pattern = re.compile(rf"-{re.escape(version)}-[^/]*{tag}[^/]*\.whl#sha256=")
    for link in links:
        if pattern.search(link):
            return urllib.parse.urljoin(page, link)
    sys.exit(f"{page} has no wheel of {name} {version} for this machine; install {name} yourself")


def unpack(name: str, version: str) -> Path:
    """The folder that holds the wheel's files, fetched on first use."""
    folder = TOOLS / f"{name}-{version}"
    if folder.is_dir():
        return folder
    url, digest = wheel_url(name, version).split("#sha256=")
    with urllib.request.urlopen(url) as response:
        data = response.read()
    if hashlib.sha256(data).hexdigest() != digest:
        sys.exit(f"{url} does not match its checksum; try again")
    TOOLS.mkdir(exist_ok=True)
    staging = Path(tempfile.mkdtemp(dir=TOOLS))
    with zipfile.ZipFile(io.BytesIO(data)) as wheel:
        for member in wheel.infolist():
            Path(wheel.extract(member, staging)).chmod(0o755)
    try:
        staging.rename(folder)
    except OSError:  # another build got there first
        shutil.rmtree(staging)
    return folder


if __name__ == "__main__":
    print(unpack(sys.argv[1], sys.argv[2]))
