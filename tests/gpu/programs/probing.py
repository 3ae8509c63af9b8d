"""The probe's CUPTI client, inside a PyTorch program. Import it after torch, which loads libcupti."""

import ctypes
from pathlib import Path
from typing import NamedTuple

KEPT = 4096
library = ctypes.CDLL(str(Path(__file__).parent.parent / "libprobe.so"))
library.probe_take_kernels.restype = ctypes.c_size_t


class Kernel(NamedTuple):
    start: int
    ns: int
    name: str


def act(actions: str) -> None:
    library.probe_act(actions.encode())


def take_kernels() -> list[Kernel]:
    """The kernels since the last call, in the order in which they ran."""
    names, starts, ends = (ctypes.c_char_p * KEPT)(), (ctypes.c_uint64 * KEPT)(), (ctypes.c_uint64 * KEPT)()
    count = library.probe_take_kernels(names, starts, ends)
    return sorted(Kernel(starts[i], ends[i] - starts[i], (names[i] or b"").decode()) for i in range(count))
