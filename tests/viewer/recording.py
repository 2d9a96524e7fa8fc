"""Recordings whose every sample is known, as the streams that perf writes to a pipe. See perf_event_open(2)."""

import os
import struct
import subprocess
from pathlib import Path

MS = 1_000_000
START = 5000 * MS

MMAP, COMM, SAMPLE, KSYMBOL, ATTR, EVENT_UPDATE = 1, 3, 9, 17, 64, 78
IN_KERNEL, IN_USER = 1, 2
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
FIELDS = 0x10127  # IDENTIFIER, IP, TID, TIME, PERIOD and CALLCHAIN.
SAMPLE_ID_ALL = 1 << 18
SOFTWARE_EVENTS = {"cpu-clock": 0, "wall-clock": 1, "page-faults": 2}

JIT_CODE, LIBRARY, KERNEL_CODE = 0x100000, 0x7F0000000000, 0xFFFFFFFFC0000000
STATES = {"[waiting for a CPU]": 0xFF007FFFFFFFF010, "[sleeping]": 0xFF007FFFFFFFF020}
# By id: the name and the process.
THREADS = {7: ("demo", 7), 8: ("worker", 7), 9: ("tool", 9)}


def pmukit(*arguments: object) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run([os.environ["PMUKIT"], *map(str, arguments)], capture_output=True, check=False)


def output_of(*arguments: object) -> bytes:
    done = pmukit(*arguments)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def padded(text: str) -> bytes:
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


def record(kind: int, body: bytes, mode: int = 0) -> bytes:
    if kind in (MMAP, COMM, KSYMBOL):
        body += struct.pack("IIQQ", 7, 7, 1, 1)  # Its thread, time and event.
    return struct.pack("IHH", kind, mode, 8 + len(body)) + body


class Recording:
    """Functions are JIT code, but for STATES and those named sys_*, which are the kernel's."""

    def __init__(self, *events: str, library: Path | None = None) -> None:
        self._events = events
        self._addresses = dict(STATES)
        self._samples: list[tuple[int, bytes]] = []
        self._library = library

    def _address(self, frame: str | int) -> int:
        if isinstance(frame, int):
            return LIBRARY + frame
        base = KERNEL_CODE if frame.startswith("sys_") else JIT_CODE
        return self._addresses.setdefault(frame, base + 16 * len(self._addresses)) + 8

    def sample(self, stack: list[str | int], time: int, tid: int = 7, period: int = MS, event: int = 0) -> None:
        """`stack` is outermost first. A number in it is an address in the library."""
        addresses = [self._address(frame) for frame in reversed(stack)]
        kernel = [address for address in addresses if address >= 2**63]
        chain = ([CONTEXT_KERNEL, *kernel] if kernel else []) + [CONTEXT_USER, *addresses[len(kernel):]]
        body = struct.pack(f"QQIIQQQ{len(chain)}Q", event + 1, addresses[0], THREADS[tid][1], tid, START + time, period,
                           len(chain), *chain)
        self._samples.append((time, record(SAMPLE, body, IN_KERNEL if kernel else IN_USER)))

    def run(self, stack: str, milliseconds: range, tid: int = 7, period: int = MS, event: int = 0) -> None:
        for time in milliseconds:
            self.sample([*stack.split(";")], time * MS, tid, period, event)

    def sharing_names(self) -> "Recording":
        """An empty recording, which the same JIT map serves."""
        other = Recording(*self._events)
        other._addresses = self._addresses
        return other

    def write(self, path: Path) -> Path:
        """Also writes the JIT maps. Report with --symfs of its folder."""
        out = b"PERFILE2" + struct.pack("Q", 16)
        for number, name in enumerate(self._events, 1):
            attr = struct.pack("IIQQQQQ", 1, 128, SOFTWARE_EVENTS[name], 1, FIELDS, 0, SAMPLE_ID_ALL).ljust(128, b"\0")
            out += record(ATTR, attr + struct.pack("Q", number))
            out += record(EVENT_UPDATE, struct.pack("QQ", 2, number) + padded(name))
        for tid, (name, pid) in THREADS.items():
            out += record(COMM, struct.pack("II", pid, tid) + padded(name))
        jit_map = ""
        for name, address in self._addresses.items():
            if address >= 2**63:
                out += record(KSYMBOL, struct.pack("QIHH", address, 16, 2, 0) + padded(name))
            else:
                jit_map += f"{address:x} 10 {name}\n"
        (path.parent / "tmp").mkdir(exist_ok=True)
        for pid in (7, 9):
            (path.parent / f"tmp/perf-{pid}.map").write_text(jit_map)
            out += record(MMAP, struct.pack("IIQQQ", pid, pid, JIT_CODE, 1 << 20, 0) + padded("//anon"), IN_USER)
        if self._library:
            out += record(MMAP, struct.pack("IIQQQ", 7, 7, LIBRARY, 1 << 20, 0) + padded(str(self._library)), IN_USER)
        path.write_bytes(out + b"".join(sample for _, sample in sorted(self._samples)))
        return path

    def report(self, folder: Path, *flags: object) -> bytes:
        return output_of("report", "-i", self.write(folder / "new.data"), "--symfs", folder, *flags)


def demo() -> Recording:
    """One second, with 1,000 samples of the clock and 100 faults."""
    made = Recording("cpu-clock", "page-faults")
    made.run("main;parse;scan", range(0, 300))
    made.run("main;parse", range(300, 400))
    made.run("main;solve;solve;scan", range(600, 800))
    made.run("work;solve", range(600, 850), tid=8)
    made.run("main;sys_read", range(851, 1001), tid=9)
    made.run("main;parse", range(0, 10), period=7, event=1)
    made.run("main;solve", range(600, 630), period=1, event=1)
    return made
