#!/usr/bin/env python3
"""mirror.py FOLDER FAULT COMMAND...: serves FOLDER/linux as Debian's linux-source package, while COMMAND runs.

The mirror is on loopback, and is signed with a key made for the purpose. COMMAND gets --mirror, --suite and --keyring.
FAULT is `none`, `package` (changed after signing) or `key` (the keyring has another key).
"""

import functools
import hashlib
import http.server
import subprocess
import sys
import threading
from pathlib import Path


def run(*words: str | Path) -> bytes:
    return subprocess.run(words, check=True, capture_output=True).stdout


def make_package(folder: Path, package: Path) -> str:
    control = "Package: linux-source-99.1\nVersion: 99.1-1\nArchitecture: all\nMaintainer: none\nDescription: Tables\n"
    root = folder / "package"
    for part in ("DEBIAN", "usr/src"):
        (root / part).mkdir(parents=True, exist_ok=True)
    (root / "DEBIAN").chmod(0o755)
    (root / "DEBIAN/control").write_text(control)
    run("tar", "-czf", root / "usr/src/linux-source-99.1.tar.gz", "-C", folder, "linux")
    run("dpkg-deb", "-Zgzip", "--build", root, package)
    data = package.read_bytes()
    return f"{control}Filename: {package.name}\nSize: {len(data)}\nSHA256: {hashlib.sha256(data).hexdigest()}\n"


def make_mirror(folder: Path, fault: str) -> None:
    suite = folder / "mirror/dists/test"
    arch = run("dpkg", "--print-architecture").decode().strip()
    index = f"main/binary-{arch}/Packages"
    (suite / index).parent.mkdir(parents=True, exist_ok=True)
    package = folder / "mirror/linux.deb"
    listing = make_package(folder, package).encode()
    (suite / index).write_bytes(listing)
    (suite / "Release").write_text(
        f"Suite: test\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nArchitectures: {arch}\nComponents: main\n"
        f"SHA256:\n {hashlib.sha256(listing).hexdigest()} {len(listing)} {index}\n"
    )
    home = folder / f"keys-{fault}"
    home.mkdir(mode=0o700)
    gpg = ("gpg", "--homedir", str(home), "--batch", "--yes", "--passphrase", "")
    try:
        for name in ("signer", "stranger"):
            run(*gpg, "--quick-generate-key", name, "ed25519")
        run(*gpg, "-u", "signer", "-o", suite / "InRelease", "--clearsign", suite / "Release")
        (folder / "keyring.gpg").write_bytes(run(*gpg, "--export", "stranger" if fault == "key" else "signer"))
    finally:
        run("gpgconf", "--homedir", home, "--kill", "gpg-agent")
    if fault == "package":
        package.write_bytes(package.read_bytes()[:-1] + b"!")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def main() -> int:
    folder = Path(sys.argv[1])
    make_mirror(folder, sys.argv[2])
    handler = functools.partial(QuietHandler, directory=str(folder / "mirror"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        flags = ["--mirror", url, "--suite", "test", "--keyring", str(folder / "keyring.gpg")]
        return subprocess.run([*sys.argv[3:], *flags], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
