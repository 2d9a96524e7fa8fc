"""Work whose count is known without measuring it: each poke writes one byte, which the event SPEC watches."""

import ctypes
import os
import sys

PMUKIT = os.environ["PMUKIT"]

_byte = bytearray(1)
SPEC = f"mem:{ctypes.addressof(ctypes.c_char.from_buffer(_byte)):#x}/1:w:u"


def poke(times):
    for _ in range(times):
        _byte[0] = 1


def python(script):
    """A command that runs a script, in which touch(N) faults N pages in."""
    return [sys.executable, "-Bc", f"""
import mmap, pmukit
def touch(pages):
    memory = mmap.mmap(-1, pages * mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(pages):
        memory[page * mmap.PAGESIZE] = 1
{script}"""]
