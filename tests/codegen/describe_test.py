"""Where an installed cushim's descriptions say that NVIDIA's headers are."""

import subprocess
import sys
import tempfile
from pathlib import Path

import tap

DESCRIBE = Path(__file__).resolve().parents[2] / "packaging/describe.py"


def descriptions_with_headers_in(folder):
    """The folder is relative to a build's. Gives that of the build, and the files for pkg-config and for CMake."""
    with tempfile.TemporaryDirectory() as temporary:
        build = Path(temporary).resolve()
        options = ["--version=1.2.3", "--system=Linux", "--cxx-runtime=stdc++", "--prefix=/opt/cushim"]
        options += ["--bindir=bin", "--includedir=include", "--libdir=lib", f"--output={build}"]
        options += [f"--generated-include={build / 'include'}", f"--nvidia-include-dir={(build / folder).as_posix()}"]
        subprocess.run([sys.executable, DESCRIBE, *options], check=True)
        files = ("pkgconfig/cushim.pc", "cmake/cushim/cushim-config.cmake")
        return build.as_posix(), *((build / name).read_text(encoding="utf-8") for name in files)


def test_fetched_headers_are_named_inside_the_prefix():
    build, pkg_config, cmake = descriptions_with_headers_in("include/cushim/nvidia")
    assert "-isystem ${includedir}/cushim/nvidia" in pkg_config
    assert '"${CMAKE_CURRENT_LIST_DIR}/../../../include/cushim/nvidia"' in cmake
    assert build not in pkg_config + cmake


def test_a_toolkit_is_named_where_it_is():
    build, _, cmake = descriptions_with_headers_in("toolkit/include")
    assert f'"{build}/toolkit/include"' in cmake


if __name__ == "__main__":
    tap.main(globals())
