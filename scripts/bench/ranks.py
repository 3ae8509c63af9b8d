"""What the summary of a large job costs, when every rank's tables are full."""

import json
import shutil
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.day import DAY
from scripts.bench.tools import KHOOK, Program, Row, preloaded
from tests.support import recordings

RANKS = 64
LAUNCHES = 2_000_000
FILE_HEAD_SIZE, RECORD_HEAD_SIZE = 16, 24
UUID_OFFSET = 8


def find_device(recording: bytes) -> tuple[int, int, bytearray]:
    """The offset, the number and the body of the first device's record."""
    offset = FILE_HEAD_SIZE
    while True:
        kind, size, number = struct.unpack_from("<3I", recording, offset + 8)
        body = recording[offset + RECORD_HEAD_SIZE : offset + RECORD_HEAD_SIZE + size]
        if kind == recordings.DEVICE:
            return offset, number, bytearray(body)
        offset += RECORD_HEAD_SIZE + len(recordings.padded(body))


def copy_for_each_rank(original: Path, folder: Path) -> None:
    """Each copy names a GPU of its own, of which the simulator has too few."""
    offset, number, device = find_device(original.read_bytes())
    folder.mkdir()
    for rank in range(RANKS):
        device[UUID_OFFSET] = rank
        with open(shutil.copy(original, folder / f"{rank}.khook"), "r+b") as copy:
            copy.seek(offset)
            copy.write(recordings.record(recordings.DEVICE, number, bytes(device)))


def summarise(folder: Path) -> tuple[float, float]:
    """Seconds of CPU time, and megabytes at the peak."""
    command = ["/usr/bin/time", "-f", "%U %S %M", str(KHOOK), "report", str(folder)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    if f"{RANKS} processes | {RANKS} x " not in result.stdout:
        raise RuntimeError(f"the summary is not of {RANKS} GPUs:\n{result.stdout}")
    user, system, kibibytes = map(float, result.stderr.split()[-3:])
    return user + system, kibibytes * 1024 / 1e6


def ranks() -> Iterator[Row]:
    Program(DAY, LAUNCHES, env=preloaded(run="rank", timeline="4M")).close()
    (original,) = Path("khook-out/rank").glob("*.khook")
    coverage = json.loads(subprocess.check_output([KHOOK, "report", original, "--format", "json"]))["coverage"]
    if coverage["exact_shape_share"] == 1:
        raise RuntimeError("the rank's tables did not fill")
    copy_for_each_rank(original, Path("job"))
    seconds, megabytes = min(summarise(Path("job")) for _ in range(3))
    yield Row(f"the summary of {RANKS} ranks with full tables: CPU time", "the target", seconds, 6, "s", 1)
    yield Row("its peak memory", "the target", megabytes, 500, "MB", 1)
