"""The summary, the shapes and the tables, from recordings whose every figure is known."""

import csv
import io
import json
import re
import struct

import pytest

from tests.support import recordings
from tests.support.recordings import Recording, cut_list, model, raw, tensor

GPU_NS = 10 * 50_000 + 10 * 2_000 + 5 * 3_000 + 5 * 40_000 + 3 * 1_000
VIEWS = ["bucket", "kernel", "name", "op", "graph", "range", "stack", "stream", "rank", "copy", "call"]


@pytest.fixture
def run(tmp_path):
    return model().write(tmp_path / "run/a.khook").parent


@pytest.fixture
def ask(khook, tmp_path):
    """The JSON of a command, on a path or on a Recording."""

    def answer(source, *arguments):
        path = source.write(tmp_path / "own.khook") if isinstance(source, Recording) else source
        words = arguments if "export" in arguments else ("report", "--format", "json", *arguments)
        return json.loads(khook(*words, path).stdout)

    return answer


def by(rows, key="name"):
    return {row[key]: row for row in rows}


def test_summary(ask, run):
    summary = ask(run)
    assert summary["warnings"] == []
    assert summary["coverage"].items() >= {"executions": 33, "timed": 33, "folded": 0, "shape_share": 1.0}.items()
    process = {"host": "node", "pid": 41, "rank": None, "title": "server", "timer": "cupti", "ended": "exit"}
    assert summary["processes"][0].items() >= process.items()
    assert summary["devices"][0]["busy_ns"] == GPU_NS == sum(row["total_ns"] for row in summary["buckets"])
    assert [row["name"] for row in summary["kernels"]] == ["tile_main", "tile_finish", "gather(float const*, int)"]
    main = summary["kernels"][0]
    assert (main["count"], main["total_ns"], main["min_ns"], main["max_ns"]) == (15, 700_000, 40_000, 50_000)
    assert main["p50_ns"] == pytest.approx(50_000, rel=0.05)
    times = {"total_ns": 3000, "estimate_ns": 3000, "error_ns": 0}
    assert summary["copies"] == [{"kind": "HtoD", "bytes": 4096, "count": 3, "timed": 3, **times}]
    assert summary["calls"] == [{"name": "cuStreamSynchronize", "count": 4, "host_ns": 36_000}]
    (graph,) = summary["graphs"]
    assert (graph["launches"], graph["nodes"], graph["total_ns"]) == (5, 2, 215_000)
    assert graph["label"] == "aten::cat bf16 [4,8,512] x [4,8,64]"


def test_ranges_hold_their_children_and_the_graphs_replayed_in_them(ask, run):
    ranges = [(row["path"], row["total_ns"], row["host_ns"]) for row in ask(run)["ranges"]]
    assert ranges == [(["step"], 735_000, 1_000_000), (["step", "layer0"], 500_000, None)]
    table = ask(run, "--by", "range")
    assert by(table["rows"])["(no range)"]["total_ns"] == 3_000
    assert table["total"]["total_ns"] == GPU_NS


def test_an_operator_with_several_kernels_is_one_row_and_one_call(ask, run):
    mm, cat = ask(run, "export", "shapes")["operators"]
    assert (mm["name"], mm["within"], mm["calls"], mm["total_ns"]) == ("aten::mm", ["aten::linear"], 15, 720_000)
    assert mm["args"]["mat2"] == {"shape": [4096, 14336], "stride": [1, 4096], "dtype": "bfloat16"}
    assert mm["outputs"] == [{"shape": [32, 14336], "dtype": "bfloat16"}]
    assert mm["flops"] == 2 * 32 * 4096 * 14336
    assert [(call["name"], call["args"]["transa"]) for call in mm["library"]] == [("cublasGemmEx", "T")]
    assert [(k["name"], k["count"], k["in_graph"]) for k in mm["kernels"]] == [
        ("tile_main", 15, 5),
        ("tile_finish", 10, 0),
    ]
    assert cat["args"]["tensors"][1] == {"shape": [4, 8, 64], "stride": None, "dtype": "bfloat16"}


def test_every_form_of_value(ask):
    made = Recording()
    arguments = {"a": None, "b": True, "c": float("-inf"), "d": cut_list(1, 2.0), "e": tensor(3, alignment=4)}
    made.kernel("k", op=made.operator("custom", arguments, outputs=[tensor(2, dtype="float32")]))
    (op,) = ask(made, "export", "shapes")["operators"]
    tensor_json = {"shape": [3], "stride": None, "dtype": "bfloat16", "alignment": 4}
    assert op["args"] == {"a": None, "b": True, "c": "-inf", "d": [1, 2.0, {"cut": True}], "e": tensor_json}
    assert (op["outputs"], op["total_ns"], op["flops"]) == ([{"shape": [2], "dtype": "float32"}], None, None)


def test_calls_that_differ_in_a_varying_word_become_one(ask):
    made = Recording()
    for step, other in [(1, 5), (2, 5), (3, 5), (3, 6)]:
        made.kernel("fill", 1, 10, op=made.operator("aten::fill_", {"value": step, "other": other}, place=1))
    made.varies(place=1, word=1, first=1, low=1, high=900)
    first, second = ask(made, "export", "shapes")["operators"]
    assert first["args"] == {"value": {"varies": True, "first": 1, "min": 1, "max": 900}, "other": 5}
    assert (first["calls"], second["calls"], second["args"]["other"]) == (3, 1, 6)


@pytest.mark.parametrize(
    ("code", "argument", "expected"),
    [
        ("i", raw("i", -3), -3),
        ("j", raw("I", 2**32 - 1), 2**32 - 1),
        ("s", raw("h", -2), -2),
        ("f", raw("f", 0.1), 0.1),
        ("d", raw("d", -1e300), -1e300),
        ("6__half", raw("e", -1.5), -1.5),
        ("13__nv_bfloat16", raw("H", 0x3FC0), 1.5),
        ("b", raw("B", 1), True),
        ("Pf", raw("Q", 0), None),
        ("Pf", raw("Q", 0x1000), {"allocation": None, "offset": None}),
        ("m", raw("Q", 2**64 - 1), {"raw": 2**64 - 1, "size": 8}),
        ("4Mode", raw("i", 2), {"raw": 2, "size": 4}),
        ("i", raw("q", 5), {"raw": 5, "size": 8}),
        ("ii", raw("i", -1), {"raw": 2**32 - 1, "size": 4}),
    ],
)
def test_raw_arguments_take_the_types_of_the_signature(ask, code, argument, expected):
    made = Recording()
    made.kernel(f"_Z1k{code}", op=made.operator(f"_Z1k{code}", [argument], "kernel"))
    assert ask(made, "export", "shapes")["operators"][0]["args"] == {"0": expected}


def test_bounds_of_negative_raw_floats_are_turned_round(ask):
    made = Recording()
    made.kernel("_Z1kf", op=made.operator("_Z1kf", [raw("f", -1)], "kernel", place=1))
    low, high = struct.unpack("<2I", struct.pack("<2f", -1, -8))
    made.varies(1, 1, low, low, high)
    assert ask(made, "export", "shapes")["operators"][0]["args"]["0"] == {
        "varies": True,
        "first": -1,
        "min": -8,
        "max": -1,
    }


def test_graphs_timed_whole_count_in_every_share(ask, khook, tmp_path):
    made = Recording(timer=2)
    graph, op = made.graph(1), made.operator("aten::relu", {"self": tensor(8)})
    made.kernel("node", 3, op=op, graph=graph)
    made.site("graph", launched=3, ns=1000, graph=graph)
    made.kernel("eager", 1, 1000, op=op)
    summary = ask(made)
    assert summary["coverage"].items() >= {"executions": 4, "timed": 1, "shape_share": 0.25}.items()
    assert [(row["name"], row["total_ns"], row["p50_ns"]) for row in summary["kernels"]][1] == ("node", None, None)
    assert summary["warnings"] == []
    for view in ["bucket", "kernel", "name", "op"]:
        assert by(ask(made, "--by", view)["rows"])["graphs (not split)"]["share"] == 0.75
    assert re.search(r"graphs \(not split\) +3 +3.00 us +75%", khook("report", tmp_path / "own.khook").stdout)


def test_a_time_that_lost_its_launch_is_counted_once(ask):
    made = Recording()
    made.kernel("k", 4, 100, timed=3, op=made.operator("aten::relu", {"self": tensor(8)}))
    made.kernel("k", 0, 100, timed=1)
    assert [(row["count"], row["timed"], row["total_ns"]) for row in ask(made)["kernels"]] == [(4, 4, 400)]
    assert ask(made, "--by", "op")["total"]["count"] == 4


@pytest.mark.parametrize(
    ("options", "state", "kernel", "warning"),
    [
        ({}, {}, {"launched": 1000}, "1,000 launched and none timed"),
        ({"ended": 0}, {"pending": 12}, {"ns": 5}, "was killed: .* 12 executions had not arrived"),
        ({}, {"dropped": 7}, {"ns": 5}, "dropped 7 records"),
        ({}, {"counting_since": recordings.START}, {"ns": 5}, "counting only since 2023-11-14 22:13:20 UTC"),
        ({}, {}, {"ns": 5, "flags": recordings.FOLDED}, "100% of executions .* folded"),
    ],
)
def test_losses_come_first(ask, khook, tmp_path, options, state, kernel, warning):
    made = Recording(**options)
    made.state.update(state)
    made.kernel("k", **kernel)
    (text,) = ask(made)["warnings"]
    assert re.search(warning, text)
    assert khook("report", tmp_path / "own.khook").stdout.splitlines()[2].startswith("warning: " + text[:30])


def test_ranks_merge_and_the_late_one_is_named(ask, khook, tmp_path):
    for rank in range(4):
        made = Recording(gpu=rank + 1, rank=rank, world_size=4, host=f"node{rank // 2}")
        op = made.operator("ncclAllReduce", {"count": 8, "rank": rank, "nranks": 4}, "nccl")
        made.kernel("ncclDevKernel_AllReduce", 10, 20_000 if rank == 2 else 2_020_000, op=op)
        made.write(tmp_path / f"host{rank // 2}/{9 - rank}.khook")
    folders = tmp_path / "host0", tmp_path / "host1"
    table = json.loads(khook("report", "--by", "rank", "--format", "json", *folders, folders[0]).stdout)
    assert [(row["rank"], row["waiting_ns"], row["late"]) for row in table["rows"]] == [
        (0, 20_000_000, None),
        (1, 20_000_000, None),
        (2, 0, "late"),
        (3, 20_000_000, None),
    ]
    assert "wait for rank 2 on node1" in khook("report", *folders).stdout
    (op,) = json.loads(khook("export", "shapes", *folders).stdout)["operators"]
    assert (op["calls"], op["args"]["rank"]["max"]) == (40, 3)
    alone = ask(folders[0])
    assert "2 of the job's 4 ranks" in alone["warnings"][0]
    assert len(alone["devices"]) == 2
    assert "wait for" not in khook("report", folders[0]).stdout


@pytest.mark.parametrize(("timeline", "busy_ns"), [(True, 300), (False, None)])
def test_a_shared_device_needs_whole_timelines(ask, tmp_path, timeline, busy_ns):
    for pid, ns in [(1, 100), (2, 300)]:
        made = Recording(pid=pid)
        made.kernel("k", 1, ns)
        made.write(tmp_path / f"run/{pid}.khook", timeline=timeline)
    assert [(row["busy_ns"], row["span_ns"]) for row in ask(tmp_path / "run")["devices"]] == [(busy_ns, 300)]


def test_ids_do_not_depend_on_context(ask, run):
    other = Recording(rank=3, pid=9)
    other.range("shifts the numbers")
    left, right = tensor(32, 4096, strides=[4096, 1]), tensor(4096, 14336, strides=[1, 4096])
    other.kernel("tile_main", op=other.operator("aten::mm", {"self": left, "mat2": right}), range=other.range("other"))
    for view in ["op", "kernel"]:
        assert ask(other, "--by", view)["rows"][0]["id"] == ask(run, "--by", view)["rows"][0]["id"]


def test_selections(ask, run):
    def times(*arguments):
        return {row["name"]: row["total_ns"] for row in ask(run, *arguments)["rows"]}

    graph = ask(run)["graphs"][0]["id"]
    assert times("--by", "op", "--graph", graph) == {"aten::mm": 200_000, "aten::cat": 15_000}
    assert times("--by", "op", "--eager") == {"aten::mm": 520_000, "memcpy HtoD": 3_000}
    assert times("--by", "kernel", "--filter", "FINISH|^gather") == {
        "tile_finish": 20_000,
        "gather(float const*, int)": 15_000,
    }
    assert times("--by", "range", "--filter", "layer") == {"step > layer0": 500_000}
    assert times("--by", "kernel", "--top", "1") == {"tile_main": 700_000}
    assert ask(run, "--by", "kernel", "--top", "1")["total"]["count"] == 30
    assert [row["name"] for row in ask(run, "--filter", "aten::cat")["kernels"]] == ["gather(float const*, int)"]
    # One of an operator's two kernels must not be credited with all its work.
    assert ask(run, "export", "shapes", "--filter", "tile_finish")["operators"][0]["efficiency"] is None


@pytest.mark.parametrize("view", VIEWS)
def test_each_table_in_each_format(ask, khook, run, view):
    table = ask(run, "--by", view)
    rows = list(csv.DictReader(io.StringIO(khook("report", run, "--by", view, "--format", "csv").stdout)))
    key = "host_ns" if view == "call" else "total_ns"
    assert [int(row[key]) for row in rows] == [row[key] for row in [*table["rows"], table["total"]]]
    assert table["total"][key] == {"kernel": 735_000, "graph": 215_000, "copy": 3_000, "call": 36_000}.get(view, GPU_NS)
    markdown = [
        line for line in khook("report", run, "--by", view, "--format", "md").stdout.splitlines() if "|" in line
    ]
    assert len(markdown) == len(rows) + 2
    assert len({line.count("|") for line in markdown}) == 1
    narrow = khook("report", run, "--by", view, env={"COLUMNS": 50}).stdout
    assert "total" in narrow
    assert max(map(len, narrow.splitlines())) <= 50


def test_show(ask, khook, run):
    mm = ask(run, "export", "shapes")["operators"][0]
    page = khook("show", mm["id"][:5], run).stdout
    for text in [
        "mat2 = bf16[4096,14336] stride [1,4096]",
        "cublasGemmEx(m=14336",
        "15 calls",
        "/app/model.py:88 forward",
    ]:
        assert text in page
    kernel = khook("show", mm["kernels"][0]["id"], run).stdout
    assert mm["id"] in kernel
    assert "min 40.0 us" in kernel
    assert "aten::cat" in khook("show", ask(run)["graphs"][0]["id"], run).stdout
    assert json.loads(khook("show", mm["library"][0]["id"], run, "--format", "json").stdout)["operators"] == [mm]
    assert "is not in this profile" in khook("show", "o0000000", run, status=1).stderr
    assert "is not an ID" in khook("show", "aten::absent", run, status=1).stderr


def test_show_gives_an_operators_time_on_the_host(ask, khook, tmp_path):
    made = Recording()
    op, stack = made.operator("aten::item", {"self": tensor(1)}), made.stack(("sampler.py", "pick", 88))
    made.site("copy", 2, 1, 10, op=op)
    made.site("call", made.string("cuStreamSynchronize"), 4, 9_000, op=op, python_stack=stack)
    (entry,) = ask(made, "export", "shapes")["operators"]
    assert re.search(r"cuStreamSynchronize +4 +36.0 us", khook("show", entry["id"], tmp_path / "own.khook").stdout)


def test_the_first_line_names_the_workers(khook, tmp_path):
    Recording(title="helper", pid=1).write(tmp_path / "a.khook")
    assert "No CUDA work was seen" in khook("report", ".").stdout
    model(title=f"/opt/env/bin/python3 /{'deep/' * 20}serve.py --port 80", pid=2).write(tmp_path / "b.khook")
    assert khook("report", ".").stdout.startswith("khook: python3 serve.py --port 80 | NVIDIA H100 80GB HBM3 | ")


HOSTILE = b'=cmd|"a",b;\n\r\x1b[2J\xff\xc2\x9b\xe2\x80\xae</script><img src=x>`*[x](y) \xf0\x9f\x98\x80'


@pytest.mark.parametrize("form", ["text", "md", "csv", "json"])
def test_hostile_names_stay_text(khook, tmp_path, form):
    made = Recording(title=HOSTILE)
    op = made.operator(HOSTILE, {HOSTILE: "\x1b]0;x\x07"}, notes={HOSTILE: HOSTILE})
    links = {"op": op, "range": made.range(HOSTILE), "python_stack": made.stack((HOSTILE, HOSTILE, 1))}
    made.kernel(HOSTILE, 1, 10, graph=made.graph(1), **links)
    made.define(recordings.NOTICE, bytes(8) + HOSTILE)
    path = made.write(tmp_path / "a.khook")
    (entry,) = json.loads(khook("export", "shapes", path).stdout)["operators"]
    assert entry["name"] == HOSTILE.decode(errors="replace")
    commands = [["report"], *(["report", "--by", view] for view in VIEWS)]
    commands += [["show", entry["id"]], ["show", entry["kernels"][0]["id"]]] * (form != "csv")
    for command in commands:
        result = khook(*command, "--format", form, path, text=False)
        text = result.stdout.decode()
        assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]", text + result.stderr.decode())
        if form == "json":
            assert json.loads(text)["format"] == 1
        if form in ("json", "md"):
            assert "</script" not in text
        if form == "csv":
            rows = list(csv.reader(io.StringIO(text), strict=True))
            assert len({len(row) for row in rows}) == 1
            assert not any(cell.startswith("=") for row in rows for cell in row)
