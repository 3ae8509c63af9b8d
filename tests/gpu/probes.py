"""Running the probe, which asks the driver and CUPTI without khook."""

import os
import re
import zlib

from rig import HERE, Rig

DEADLINE = 60


def probe(rig: Rig, *arguments: object, status: int | None = 0) -> dict[str, str]:
    """The probe's `name: value` lines, and how it ended as `status`."""
    folders = ":".join(filter(None, (os.environ.get("LD_LIBRARY_PATH"), rig.torch_libraries)))
    words = "-".join(map(str, ("probe", *arguments)))
    name = f"{words[:60]}-{zlib.crc32(words.encode()):08x}"
    deadline = 4 * DEADLINE if rig.simulated else DEADLINE
    run = rig.run(name, HERE / "probe", *arguments, env={"LD_LIBRARY_PATH": folders}, status=status, timeout=deadline)
    found = {key: value.strip() for key, _, value in (line.partition(":") for line in run.stdout.splitlines())}
    return found | {"status": str(run.returncode)}


def numbers(records: str) -> dict[str, int]:
    """Each record's name and grid or size, with the low half of its node's id."""
    return {found[0]: int(found[1]) for found in re.findall(r"(\w+/\d+)/\d+:(\d+)", records)}
