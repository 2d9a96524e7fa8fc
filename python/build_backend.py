"""The PEP 517 back end: CMake builds the package, and this packs it. It needs nothing but the standard library.

    pip install .                                  builds from nothing, in a temporary folder
    python3 python/build_backend.py BUILD_DIR      packs what BUILD_DIR has built, and prints the wheel's path
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Mapping

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"project\(pmukit VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(encoding="utf-8"))[0]
RELEASE = f"pmukit-{VERSION}"
DIST_INFO = f"{RELEASE}.dist-info"
#: The oldest Python is also Py_LIMITED_API in CMakeLists.txt.
TAG = "cp38-abi3-" + re.sub("[-.]", "_", sysconfig.get_platform())
METADATA = f"""\
Metadata-Version: 2.1
Name: pmukit
Version: {VERSION}
Summary: CPU performance counters on Linux
License: MIT. The catalog is built from Linux's event tables (GPL-2.0), libpfm4 (MIT) and PAPI (BSD-3-Clause).
Requires-Python: >=3.8
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

"""
#: What a build reads.
SOURCES = ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml", "apps", "cmake", "data", "docs", "include",
           "python", "src", "tools")


def _dist_info() -> dict[str, bytes]:
    wheel = f"Wheel-Version: 1.0\nGenerator: pmukit\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    return {f"{DIST_INFO}/METADATA": METADATA.encode() + (ROOT / "docs/python.md").read_bytes(),
            f"{DIST_INFO}/WHEEL": wheel.encode(),
            f"{DIST_INFO}/LICENSE": (ROOT / "LICENSE").read_bytes()}


def _cmake(*arguments: str | Path) -> None:
    try:
        status = subprocess.run(["cmake", *arguments], stdout=sys.stderr).returncode
    except FileNotFoundError:
        sys.exit("pmukit is built by CMake, which is missing. Install the [build] section of tools/packages.txt.")
    if status != 0:
        sys.exit("The build failed; the lines above say why. It needs the [build] section of tools/packages.txt.")


def configure(build: Path, settings: Mapping[str, str]) -> None:
    """Settings in capitals are CMake's variables, as in `pip install --config-settings PMUKIT_PMU_EVENTS=TREE`."""
    variables = {"PMUKIT_PROGRAMS": "OFF", "PMUKIT_TESTS": "OFF", "PMUKIT_WERROR": "OFF", "PMUKIT_PYTHON": "ON",
                 **{name: value for name, value in settings.items() if name.isupper()}}
    if (Path(sysconfig.get_path("include")) / "Python.h").exists():
        variables.setdefault("PMUKIT_PYTHON_HEADERS", sysconfig.get_path("include"))
    _cmake("-S", ROOT, "-B", build, *(f"-D{name}={value}" for name, value in variables.items()))


def pack(build: Path, folder: Path) -> Path:
    """Makes a wheel in `folder` from the package that `build` has built."""
    with tempfile.TemporaryDirectory() as stage:
        _cmake("--install", build, "--component", "wheel", "--strip", "--prefix", stage)
        files = {path.relative_to(stage).as_posix(): path.read_bytes()
                 for path in sorted(Path(stage).rglob("*")) if path.is_file()}
    if not files:
        sys.exit(f"{build} has no Python package. Configure it with -DPMUKIT_PYTHON=ON.")
    files.update(_dist_info())
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b'=').decode()},{len(data)}\n"
        for name, data in files.items())
    files[f"{DIST_INFO}/RECORD"] = f"{record}{DIST_INFO}/RECORD,,\n".encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/libexec/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    wheel = folder / f"{RELEASE}-{TAG}.whl"
    wheel.write_bytes(packed.getvalue())
    return wheel


def build_wheel(wheel_directory: str, config_settings: Mapping[str, str] | None = None,
                metadata_directory: str | None = None) -> str:
    with tempfile.TemporaryDirectory() as build:
        configure(Path(build), config_settings or {})
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
        _cmake("--build", build, "--target", "python", "--parallel", jobs)
        return pack(Path(build), Path(wheel_directory)).name


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Mapping[str, str] | None = None) -> str:
    Path(metadata_directory, DIST_INFO).mkdir(exist_ok=True)
    for name, data in _dist_info().items():
        Path(metadata_directory, name).write_bytes(data)
    return DIST_INFO


def build_sdist(sdist_directory: str, config_settings: Mapping[str, str] | None = None) -> str:
    name = f"{RELEASE}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz", compresslevel=6) as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{RELEASE}/{source}",
                        filter=lambda entry: None if entry.name.endswith("__pycache__") else entry)
        metadata = _dist_info()[f"{DIST_INFO}/METADATA"]
        about = tarfile.TarInfo(f"{RELEASE}/PKG-INFO")
        about.size = len(metadata)
        archive.addfile(about, io.BytesIO(metadata))
    return name


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("Usage: build_backend.py BUILD_DIR [FOLDER]")
    print(pack(Path(sys.argv[1]), Path(sys.argv[-1])))
