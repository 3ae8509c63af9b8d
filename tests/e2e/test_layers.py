"""Calls and includes go one way, as docs/internals/architecture.md says: never upward, and never in a circle."""

import re
import subprocess
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

import pytest

from tests.support.harness import BUILD, ROOT

COLLECTOR = ["base", "cuda", "site", "disk", "tally", "launch", "timer", "life"]
REPORT = ["base", "read", "analyze", "write", "live", "replay", "repro", "bench", "doctor", "commands"]
# A folder may use itself and those before it.
LAYERS = {
    "library": ["common", *(f"collector/{name}" for name in COLLECTOR), "preload"],
    "command": ["common", *(f"report/{name}" for name in REPORT), "report/main.c"],
}
# The library stands in for these, but whoever calls one means libc's.
LIBC = {"getenv"}


def files_of(layers, pattern):
    tops = {layer.split("/")[0] for layer in layers}
    paths = (path.relative_to(ROOT) for top in tops for path in (ROOT / top).rglob(pattern))
    # Templates are text that the command prints.
    return sorted(str(path) for path in paths if "templates" not in path.parts)


def include_edges(root, files):
    """{(file, file that it includes): how}"""
    return {
        (file, name): "#include"
        for file in files
        for name in re.findall(r'^\s*#\s*include\s+"(.*)"', (root / file).read_text(), re.MULTILINE)
    }


def call_edges(objects, sources):
    """{(source, source that defines a function or variable which it uses): one such symbol}"""
    command = ["nm", "--extern-only", "--print-file-name", "--portability", *(f"{source}.o" for source in sources)]
    definers, users = {}, defaultdict(list)
    for line in subprocess.check_output(command, cwd=objects, text=True).splitlines():
        source, symbol, kind = re.match(r"(.*)\.o: (\S+) (\w)", line).groups()
        if kind in "Uwv":
            users[symbol].append(source)
        elif symbol not in LIBC:
            definers[symbol] = source
    return {(user, definer): symbol for symbol, definer in definers.items() for user in users[symbol]}


def upward(edges, layers):
    """An edge to or from a file in no layer is wrong too."""

    def place(file):
        return next((index for index, layer in enumerate(layers) if PurePath(file).is_relative_to(layer)), None)

    return [
        f"{user} -> {used} ({how})"
        for (user, used), how in sorted(edges.items())
        if None in (place(user), place(used)) or place(user) < place(used)
    ]


def circle(edges):
    """The edges of one circle, if there is any."""
    graph = TopologicalSorter()
    for user, used in edges:
        graph.add(used, user)
    try:
        graph.prepare()
    except CycleError as error:
        files = error.args[1]
        return [f"{user} -> {used} ({edges[user, used]})" for user, used in zip(files, files[1:])]
    return []


@pytest.mark.parametrize("layers", LAYERS.values(), ids=LAYERS)
def test_includes_go_one_way(layers):
    edges = include_edges(ROOT, files_of(layers, "*.[chS]"))
    assert len(edges) > 100
    assert upward(edges, layers) == []
    assert circle(edges) == []


@pytest.mark.parametrize("layers", LAYERS.values(), ids=LAYERS)
def test_calls_go_one_way(layers):
    edges = call_edges(BUILD / "obj", files_of(layers, "*.[cS]"))
    assert len(edges) > 100
    assert upward(edges, layers) == []
    assert circle(edges) == []


def test_both_faults_are_found(tmp_path):
    sources = {
        "low/a.c": '#include "high/c.h"\nvoid b(void); void a(void) { b(); }',
        "low/b.c": "void a(void); extern int c; void b(void) { if (c) a(); }",
        "high/c.c": '#include "high/c.h"\nint c = 1;',
        "high/c.h": '#pragma once\n#include "high/d.h"',
        "high/d.h": '#pragma once\n#include "high/c.h"',
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    compiled = [name for name in sources if name.endswith(".c")]
    for name in compiled:
        subprocess.run(["cc", "-I.", "-c", name, "-o", f"{name}.o"], cwd=tmp_path, check=True)
    calls, includes = call_edges(tmp_path, compiled), include_edges(tmp_path, sources)

    assert upward(calls, ["low", "high"]) == ["low/b.c -> high/c.c (c)"]
    assert upward(calls, ["high", "low"]) == []
    assert upward(calls, ["low"]) == ["low/b.c -> high/c.c (c)"]
    assert sorted(circle(calls)) == ["low/a.c -> low/b.c (b)", "low/b.c -> low/a.c (a)"]
    assert upward(includes, ["low", "high"]) == ["low/a.c -> high/c.h (#include)"]
    assert sorted(circle(includes)) == ["high/c.h -> high/d.h (#include)", "high/d.h -> high/c.h (#include)"]
