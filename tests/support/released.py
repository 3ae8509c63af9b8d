"""What a release stored and answered, in tests/fixtures/released/NAME/. pin_release.py writes those folders.

stored.tar.xz has the release's runs, capsule and benchmark results. answers.json.xz has what its command printed for
them, its help, and its library's symbols.
"""

import json
import lzma
import sqlite3
import subprocess
from contextlib import closing

from tests.support.harness import ROOT

FOLDER = ROOT / "tests/fixtures/released"


def releases():
    return sorted(path.name for path in FOLDER.iterdir())


def answers(release):
    return json.loads(lzma.decompress((FOLDER / release / "answers.json.xz").read_bytes()))


def exported_symbols(library):
    """Each name with its version, as in dlsym@GLIBC_2.34."""
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]
    return sorted(subprocess.check_output(command, text=True).split())


def database_as_json(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]
        tables = {name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")] for name in names}
        tables["user_version"] = database.execute("PRAGMA user_version").fetchone()[0]
    tables["meta"] = {row["name"]: row["value"] for row in tables["meta"]}
    return json.dumps(tables)
