"""What the summary, show, --filter, diff and repro make of families."""

import csv
import io
import json
import re

import pytest

from tests.support.families import WEIGHTS, matrix, product, server
from tests.support.recordings import Recording

WIDE = {"COLUMNS": 100}


@pytest.fixture
def gate_up(khook, tmp_path):
    """The ID of the heaviest family in a.khook, which has every number of tokens up to 512."""
    server(range(1, 513)).write(tmp_path / "a.khook")
    return table(khook, "report", "a.khook", "--by", "family")[0]["id"]


def table(khook, *words):
    return json.loads(khook(*words, "--format", "json").stdout)["rows"]


def test_the_first_screen(khook, gate_up):
    blocks = khook("report", "a.khook", env=WIDE).stdout.split("\n\n")
    assert blocks[3] == SCREEN
    assert blocks[-1] == f"next: khook show {gate_up} a.khook\n"


def test_show_cuts_where_the_kernel_changes_and_at_each_tile(khook, gate_up):
    assert khook("show", gate_up, "a.khook", env=WIDE).stdout == SHOWN


def test_tiles_show_through_noise_among_thousands_of_sizes(khook, tmp_path):
    made = Recording()
    for tokens in range(1, 3001):
        made.kernel("gemm", 1, 100_000 * -(-tokens // 512) + tokens * 7919 % 4000, op=product(made, tokens))
    made.write(tmp_path / "a.khook")
    family = table(khook, "report", "a.khook", "--by", "family")[0]["id"]
    sizes = json.loads(khook("show", family, "a.khook", "--format", "json", "--top", 8).stdout)["sizes"]
    assert {size["min_size"] for size in sizes} >= {1, 513, 1025, 1537, 2049, 2561}
    assert len(khook("show", family, "a.khook", env=WIDE).stdout.splitlines()) < 40
    assert len(json.loads(khook("show", family, "a.khook", "--format", "json").stdout)["sizes"]) == 3000


def test_a_triton_kernels_tiles_stand_for_its_name(khook, tmp_path):
    made = Recording()
    for tokens in range(1, 101):
        arguments = {"x": matrix(tokens, 64), "BLOCK_M": 16 if tokens < 40 else 64, "BLOCK_N": 32}
        made.kernel(
            "scale", 1, 5000, op=made.operator("scale", arguments, "triton", notes={"constexprs": "BLOCK_M,BLOCK_N"})
        )
    made.write(tmp_path / "a.khook")
    family = table(khook, "report", "a.khook", "--by", "family")[0]["id"]
    sizes = json.loads(khook("show", family, "a.khook", "--format", "json", "--top", 5).stdout)["sizes"]
    assert [(size["max_size"], size["kernel"]) for size in sizes] == [(39, "BLOCK_M=16"), (100, "BLOCK_M=64")]


def test_a_family_without_times(khook, tmp_path):
    made = Recording()
    for tokens in range(1, 50):
        made.kernel("gemm", 2, op=product(made, tokens))
    made.write(tmp_path / "a.khook")
    family = table(khook, "report", "a.khook", "--by", "family")[0]["id"]
    [size] = json.loads(khook("show", family, "a.khook", "--format", "json", "--top", 5).stdout)["sizes"]
    assert (size["calls"], size["total_ns"], size["call_ns"], size["peak_share"]) == (98, None, None, None)


def test_a_family_of_one_shape_shows_that_shape(khook, tmp_path):
    server([32], WEIGHTS[:1]).write(tmp_path / "a.khook")
    [shape] = table(khook, "report", "a.khook", "--by", "op")
    assert khook("show", shape["family"], "a.khook").stdout == khook("show", shape["id"], "a.khook").stdout


def test_a_family_that_the_selection_leaves_out(khook, gate_up):
    assert "no work on the GPU" in khook("show", gate_up, "a.khook", "--filter", "nothing").stdout
    assert (
        json.loads(khook("show", gate_up, "a.khook", "--filter", "nothing", "--format", "json").stdout)["sizes"] == []
    )
    assert "'khook report --by family' lists" in khook("show", "f0000000", "a.khook", status=1).stderr


def test_a_kernel_whose_name_looks_like_a_familys_id(khook, tmp_path):
    made = Recording()
    made.kernel("fade", 1, 1000)
    assert re.match(r"k\w+  fade", khook("show", "fade", made.write(tmp_path / "a.khook")).stdout)


def test_the_efficiency_beside_a_shape_is_that_shapes(khook, tmp_path):
    """Reading the weight takes an H100 70 us, and 8,192 tokens take it 1.95 ms of arithmetic."""
    made = Recording()
    made.kernel("gemm", 100, 140_000, op=product(made, 1))
    made.kernel("gemm", 4, 2_162_000, op=product(made, 8192))
    made.write(tmp_path / "a.khook")
    [row] = table(khook, "report", "a.khook", "--by", "name")
    assert (row["heaviest_efficiency"], row["efficiency"]) == ("50% of memory peak", "65% of both peaks")
    assert "50% of memory peak" in khook("report", "a.khook", "--by", "name").stdout
    [family] = table(khook, "report", "a.khook", "--by", "family")
    assert family["efficiency"] == "65% of both peaks"
    sizes = json.loads(khook("show", family["id"], "a.khook", "--format", "json").stdout)["sizes"]
    assert [size["efficiency"] for size in sizes] == ["50% of memory peak", "90% of compute peak"]


def test_every_format_has_the_table(khook, gate_up):
    row = next(csv.DictReader(io.StringIO(khook("report", "a.khook", "--by", "family", "--format", "csv").stdout)))
    assert (row["id"], row["shape"], row["max_size"]) == (gate_up, "bf16 [T,4096] x [4096,28672]", "512")
    assert (
        rf"| {gate_up} | aten::mm  bf16 \[T,4096\]"
        in khook("report", "a.khook", "--by", "family", "--format", "md").stdout
    )
    assert "\n| 65-128 | 256 |" in khook("show", gate_up, "a.khook", "--format", "md").stdout


def test_filter(khook, gate_up):
    ids = [row["id"] for row in table(khook, "report", "a.khook", "--by", "family")]

    def kept(by, pattern, key="id"):
        return [row[key] for row in table(khook, "report", "a.khook", "--by", by, "--filter", pattern)]

    assert kept("family", f"{ids[1]}|{ids[3]}") == [ids[1], ids[3]]
    assert kept("family", "28672") == [gate_up]
    assert kept("op", gate_up, "family") == [gate_up] * 512
    assert kept("kernel", gate_up, "count") == [448 * 4, 64 * 4]
    assert kept("op", gate_up[:4]) == []


@pytest.mark.parametrize(
    ("traffic", "slower", "verdict", "at_equal_sizes"),
    [
        (range(200, 500), 1, "other sizes", 0),
        (range(200, 500), 1.25, "slower", 0.25),
        (range(200, 500), 0.75, "faster", -0.25),
        (range(400, 500), 1.25, "other sizes", None),
        (range(1, 300), 1, "same", 0),
    ],
    ids=str,
)
def test_diff_goes_by_the_sizes_that_both_runs_have(khook, tmp_path, traffic, slower, verdict, at_equal_sizes):
    server(range(1, 300)).write(tmp_path / "old.khook")
    server(traffic, slower=slower).write(tmp_path / "new.khook")
    rows = table(khook, "diff", "old.khook", "new.khook", "--by", "family")
    assert [(row["verdict"], row["equal_sizes_change"]) for row in rows] == [(verdict, at_equal_sizes)] * 4


def test_diff_per_family(khook, gate_up):
    answer = json.loads(khook("diff", "a.khook", "a.khook", "--per", gate_up, "--format", "json").stdout)
    assert answer["old"]["work"] == 512 * 4


def test_repro_takes_shapes_across_the_sizes(khook, gate_up):
    def shapes(*words):
        code = khook("repro", *words, "a.khook").stdout
        compile(code, "repro.py", "exec")
        assert "14336" not in code and "6144" not in code
        return sorted({int(tokens) for tokens in re.findall(r"bf16 \[(\d+),4096\]", code)})

    assert [-(-tokens // 128) if tokens > 64 else 0 for tokens in shapes(gate_up)] == [0, 1, 2, 3, 4]
    assert shapes(gate_up, "--all-shapes") == list(range(1, 513))
    assert len(shapes("--top", 3, "--filter", gate_up)) == 3


SCREEN = """\
id        family                                      share      T  efficiency
f59bac5f  aten::mm     bf16 [T,4096] x [4096,28672]     54%  1-512  15% of both peaks
fee38d6c  aten::mm     bf16 [T,14336] x [14336,4096]    27%  1-512  15% of both peaks
f043fe44  aten::mm     bf16 [T,4096] x [4096,6144]      12%  1-512  15% of both peaks
ff047673  aten::mm     bf16 [T,4096] x [4096,4096]     7.7%  1-512  15% of both peaks"""

SHOWN = """\
f59bac5f  aten::mm
source     torch
arguments  self=bf16[T,4096], mat2=bf16[4096,28672]
sizes      T is 1-512; 512 shapes
count      2,048 calls, 2,048 executions
time       1.15 s, 54% of GPU time
efficiency 108 TFLOP/s (bf16 peak 989), 450 GB/s (peak 3350): 15% of both peaks; reaching it would
             save 975 ms
occupancy  100%: 32 blocks an SM, limited by threads; work for 1.5% of the SMs (heaviest launch)
bucket     gemm_linear, by the rule: "^mm$" in the operator

      T  calls  share    each   each/T  efficiency           heaviest  kernel
   1-64    256   2.6%  115 us  3.53 us  62% of memory peak   o49a5596  gemm_tile64
 65-128    256   5.1%  229 us  2.38 us  31% of memory peak   oef4c91a  gemm_tile128
129-256    512    21%  459 us  2.38 us  16% of memory peak   o2df7d73  gemm_tile128
257-384    512    31%  688 us  2.15 us  12% of both peaks    oc02829c  gemm_tile128
385-512    512    41%  918 us  2.05 us  12% of compute peak  ofe613d5  gemm_tile128
512 sizes in 5 rows, cut where the kernel or the time changes most; --top 0 gives all

id        kernel        bucket       count     time  share     p50     p99
k7b6c7a8  gemm_tile128  gemm_linear  1,792   1.12 s    97%  705 us  918 us
k32b7554  gemm_tile64   gemm_linear    256  29.4 ms   2.6%  115 us  115 us
          total                      2,048   1.15 s   100%

next: khook show o01b98d5 a.khook | khook bench f59bac5f a.khook
"""
