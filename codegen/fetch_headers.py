"""Fetches NVIDIA's headers, so that cushim and a back end build with no CUDA toolkit, on macOS too.

They are read out of NVIDIA's wheels, on the package index that pip is set up for. Only the bytes of the headers are
downloaded. They come under NVIDIA's licence, so keep them out of your repository.
"""

from __future__ import annotations

import argparse
import html
import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import Request, urlopen

DEFAULT_FOLDER = Path(__file__).resolve().parent.parent / ".deps" / "headers"

# The wheels of one release of each major, and how their versions begin.
WHEELS = {
    12: {
        "cuda-runtime-cu12": "12.9",
        "cuda-nvcc-cu12": "12.9",
        "cuda-cccl-cu12": "12.9",
        "cuda-nvrtc-cu12": "12.9",
        "cuda-profiler-api-cu12": "12.9",
        "nvjitlink-cu12": "12.9",
        "nvml-dev-cu12": "12.9",
        "cublas-cu12": "12.9",
        "cufft-cu12": "11.4",
        "curand-cu12": "10.3",
        "cusparse-cu12": "12.5",
        "cusolver-cu12": "11.7",
        "cudnn-cu12": "9",
        "nccl-cu12": "2",
    },
    13: {
        "cuda-runtime": "13.0",
        "cuda-crt": "13.0",
        "cuda-cccl": "13.0",
        "cuda-nvrtc": "13.0",
        "cuda-profiler-api": "13.0",
        "nvjitlink": "13.0",
        "nvml-dev": "13.0",
        "cublas": "13.1",
        "cufft": "12.0",
        "curand": "10.4",
        "cusparse": "12.6",
        "cusolver": "12.0",
        "cudnn-cu13": "9",
        "nccl-cu13": "2",
    },
}


class RemoteFile(io.RawIOBase):
    """Reads parts of a file on a server, which is all that zipfile needs."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.position = 0
        self.whole = b""  # from a server that does not send parts
        with urlopen(Request(url, headers={"Range": "bytes=0-0"}), timeout=60) as reply:
            if content_range := reply.headers["Content-Range"]:
                self.size = int(content_range.split("/")[1])
            else:
                self.whole = reply.read()
                self.size = len(self.whole)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        return self.position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        end = min(self.position + len(buffer), self.size)
        data = self.whole[self.position : end]
        if not self.whole and self.position < end:
            with urlopen(Request(self.url, headers={"Range": f"bytes={self.position}-{end - 1}"}), timeout=60) as reply:
                data = reply.read()
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def index_of_pip() -> str:
    """Its help is the one place where pip gives the index in force, whatever has set it."""
    command = [sys.executable, "-m", "pip", "download", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "COLUMNS": "1000"})
    found = re.search(r"--index-url.*?\(default\s+(\S+?)\)", run.stdout, re.DOTALL)
    if not found:
        sys.exit(f"{sys.executable} has no pip to ask for its package index. Install pip, or pass --index-url.")
    return found[1]


def newest_wheel(index: str, name: str, version: str, platform: str) -> str:
    with urlopen(f"{index.rstrip('/')}/nvidia-{name}/", timeout=60) as reply:
        links = [
            urljoin(reply.url, html.unescape(link)) for link in re.findall(r'href="([^"#]+)', reply.read().decode())
        ]
    wanted = re.compile(rf"-({re.escape(version)}\.[\d.]+)-py3-none-[^/]*{platform}[^/]*\.whl")
    releases = {tuple(map(int, found[1].split("."))): link for link in links if (found := wanted.search(link))}
    if not releases:
        raise OSError(f"it has no nvidia-{name} {version} for {platform}")
    return releases[max(releases)]


def extract_headers(url: str, folder: Path) -> None:
    with zipfile.ZipFile(io.BufferedReader(RemoteFile(url), 1 << 20)) as wheel:
        for member in wheel.infolist():
            _, include, name = member.filename.partition("/include/")
            if include and not member.is_dir() and not name.endswith(".py"):
                member.filename = name
                wheel.extract(member, folder)


def fetch(folder: Path, cuda: int, for_windows: bool, index: str) -> None:
    """The folder appears only once it is complete."""
    platform = "win_amd64" if for_windows else "x86_64"
    wheels = {name: version for name, version in WHEELS[cuda].items() if not (for_windows and name.startswith("nccl"))}
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    with ThreadPoolExecutor(len(wheels)) as pool:
        urls = list(pool.map(lambda name: newest_wheel(index, name, wheels[name], platform), wheels))
    for url in urls:
        extract_headers(url, partial)
    partial.replace(folder)


def fetch_or_exit(folder: Path, cuda: int, for_windows: bool, index: str = "") -> None:
    index = index or index_of_pip()
    try:
        fetch(folder, cuda, for_windows, index)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        sys.exit(f"NVIDIA's headers could not be fetched from {index} into {folder}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=DEFAULT_FOLDER, help="by default one that cushim looks in"
    )
    parser.add_argument("--cuda", type=int, choices=WHEELS, default=max(WHEELS))
    parser.add_argument("--windows", action="store_true", default=os.name == "nt", help="for a cross build")
    parser.add_argument("--index-url", default="", help="by default the one that pip uses")
    options = parser.parse_args()
    folder = options.folder.expanduser().resolve()
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
    if folder.exists():
        if (folder / "cuda.h").is_file():
            print(f"{folder} already has NVIDIA's headers. To fetch them again, remove it.")
            return
        sys.exit(f"{folder} holds something else. Name a new or empty folder.")
    fetch_or_exit(folder, options.cuda, options.windows, options.index_url)
    print(f"NVIDIA's headers for CUDA {options.cuda} are in {folder}")


if __name__ == "__main__":
    main()
