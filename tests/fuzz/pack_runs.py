"""Make inputs for commands.c of the small recordings under a folder: pack_runs.py FOLDER CORPUS"""

import hashlib
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

MAGIC = b"KHOOKREC"
LARGEST = 256 << 10
EACH_KIND = 2
FILE_HEAD, RECORD_HEAD = 16, struct.Struct("<6I")


def first_of(paths: Iterator[Path]) -> bytes:
    return next((path.read_bytes() for path in sorted(paths)), MAGIC)


def pack(recording: Path) -> list[bytes]:
    folder, name = recording.parent, recording.name
    beside = f"{name}.values", f"marks/*/{name}", f"late/{name}.[0-9]*"
    return [recording.read_bytes(), *(first_of(folder.glob(pattern)) for pattern in beside)]


def types_in(file: bytes) -> Iterator[int]:
    at = FILE_HEAD
    while at + RECORD_HEAD.size <= len(file):
        _, _, kind, size, _, _ = RECORD_HEAD.unpack_from(file, at)
        yield kind
        at += RECORD_HEAD.size + (size + 7) // 8 * 8


def main(folder: Path, corpus: Path) -> None:
    """Of a subfolder's recordings with the same types of records, only a few are taken."""
    alike: dict[tuple[str, frozenset[int]], list[bytes]] = {}
    for path in sorted(folder.rglob("*.khook")):
        if not path.is_file() or path.stat().st_size > LARGEST or path.parent.parent.name == "marks":
            continue
        files = pack(path)
        if files[0].startswith(MAGIC) and sum(map(len, files)) <= LARGEST:
            types = frozenset(kind for file in files for kind in types_in(file))
            alike.setdefault((path.relative_to(folder).parts[0], types), []).append(b"".join(files))
    corpus.mkdir(parents=True, exist_ok=True)
    for inputs in alike.values():
        for packed in inputs[:EACH_KIND]:
            (corpus / hashlib.sha1(packed).hexdigest()).write_bytes(packed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
