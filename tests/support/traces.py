"""Small PyTorch profiler traces and nsys exports whose right answers are plain to see. Times are microseconds."""

import json
import sqlite3
from collections import defaultdict

PID = 4242

# What each format, terminal and spreadsheet would take for something other than text. "\udcff" is the byte 0xff.
HOSTILE_NAMES = [
    'say "hi", twice',
    "two\nlines\r\nand\ta tab",
    "bad \udcff\udcc3 bytes",
    "</script><img src=x onerror=\"document.title='owned'\"><!--",
    "\x1b[2J\x1b]0;title\x07red",
    "=cmd|' /C calc'!A0",
    "-2+3;a;b 7",
    "back\\slash'); DROP TABLE kernels; --",
    "@@ \u6838\u51fd\u6570 \U0001f680 \u2028",
]


def as_unicode(name):
    """The name with each bad byte replaced, as every format that must be UTF-8 has it."""
    return "".join("\ufffd" if "\udc80" <= character <= "\udcff" else character for character in name)


class Trace:
    def __init__(self, pid=PID, **header):
        self.pid = pid
        device = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
        self.header = {"schemaVersion": 1, "deviceProperties": [device], **header}
        self.events = []
        self.correlation = 0

    def host(self, category, name, start, duration, args=None, thread=PID):
        event = {"ph": "X", "cat": category, "name": name, "pid": self.pid, "tid": thread, "ts": start, "dur": duration}
        self.events.append({**event, "args": args or {}})

    def operator(self, name, start, duration, dims=None, types=None, thread=PID, **more):
        args = {} if dims is None else {"Input Dims": dims, "Input type": types or ["c10::BFloat16"] * len(dims)}
        self.host("cpu_op", name, start, duration, {**args, **more}, thread)

    def call(self, name, start, duration=2, thread=PID):
        self.correlation += 1
        self.host("cuda_runtime", name, start, duration, {"correlation": self.correlation}, thread)
        return self.correlation

    def work(self, name, start, duration, correlation=0, category="kernel", stream=7, device=0, **more):
        args = {"device": device, "stream": stream, "correlation": correlation, **more}
        if category == "kernel":
            args = {"grid": [4, 2, 1], "block": [128, 1, 1], "registers per thread": 32, **args}
        event = {"ph": "X", "cat": category, "name": name, "pid": device, "tid": stream, "ts": start, "dur": duration}
        self.events.append({**event, "args": args})

    def launch(self, name, at, start, duration, thread=PID, **more):
        self.work(name, start, duration, self.call("cudaLaunchKernel", at, thread=thread), **more)

    def document(self):
        return {**self.header, "traceEvents": self.events}

    def encode(self, **options):
        return json.dumps(self.document(), ensure_ascii=False, **options).encode(errors="surrogateescape")

    def save(self, path):
        path.write_bytes(self.encode(indent=1))
        return path


def model_trace(**header):
    """Three steps. Each has a GEMM of 100 us with a reduction of 10, an add of 20 that starts 5 us before the reduction
    ends, a graph of two kernels of 30 and 40, and a copy of 8 to pageable memory that the host waits for."""
    trace = Trace(baseTimeNanoseconds=1_700_000_000_000_000_000, **header)
    for step in range(3):
        at = 1000 * (step + 1)
        trace.host("user_annotation", "step", at, 900)
        trace.host("python_function", "serve.py(10): main", at + 1, 890)
        trace.host("python_function", "model.py(33): forward", at + 5, 90)
        trace.host("python_function", "<built-in function linear at 0x7f00>", at + 8, 50)
        trace.operator("aten::linear", at + 10, 40, [[32, 4096], [8192, 4096], []], ["c10::BFloat16"] * 2 + [""])
        trace.operator("aten::mm", at + 12, 30, [[32, 4096], [4096, 8192]], **{"Input Strides": [[4096, 1], [1, 4096]]})
        trace.launch("nvjet_tst_64x8", at + 15, at + 100, 100)
        trace.launch("void splitKreduce_kernel<32, 16>(float*, int)", at + 25, at + 200, 10)
        types = ["float", "float", "Scalar"]
        trace.operator("aten::add", at + 60, 20, [[32, 8192], [8192], []], types, **{"Concrete Inputs": ["", "", "2"]})
        trace.launch("add_kernel", at + 65, at + 205, 20)
        replay = trace.call("cudaGraphLaunch", at + 110, 10)
        trace.work("flash_fwd_kernel", at + 300, 30, replay)
        trace.work("rms_norm_kernel", at + 330, 40, replay)
        trace.operator("aten::copy_", at + 130, 400, [[32], [32]], ["long int"] * 2)
        copy = trace.call("cudaMemcpyAsync", at + 135, 15)
        trace.work("Memcpy DtoH (Device -> Pageable)", at + 400, 8, copy, "gpu_memcpy", bytes=256)
        trace.call("cudaStreamSynchronize", at + 155, 260)
    return trace


def hostile_trace():
    """Kernel i, and the operator, range and Python frame around it, have name i. It runs for i + 1 us."""
    trace = Trace()
    trace.header["deviceProperties"][0]["name"] = HOSTILE_NAMES[3]
    for index, name in enumerate(HOSTILE_NAMES):
        at = 100 * (index + 1)
        trace.host("user_annotation", name, at, 50)
        trace.host("python_function", f"{name}(1): {name}", at + 1, 40)
        trace.operator(name, at + 2, 30, [[2, 3], [], []], ["float", "Scalar", "Scalar"])
        trace.events[-1]["args"]["Concrete Inputs"] = ["", name, "nan"]
        trace.launch(name, at + 5, at + 20, index + 1)
    return trace


class NsysExport:
    """Tables come into being with the columns of their first row. Times are nanoseconds."""

    def __init__(self, path):
        self.database = sqlite3.connect(path)
        self.database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")

    def string(self, text):
        return self.database.execute("INSERT INTO StringIds (value) VALUES (?)", [text]).lastrowid

    def add(self, table, **row):
        self.database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
        marks = ", ".join("?" * len(row))
        self.database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", list(row.values()))
        self.database.commit()

    @staticmethod
    def global_id(pid, thread=0):
        return 1 << 48 | pid << 24 | thread

    def work(self, table, pid, start, end, correlation, **more):
        ids = {"globalPid": self.global_id(pid), "deviceId": 0, "streamId": 7, "correlationId": correlation}
        self.add(f"CUPTI_ACTIVITY_KIND_{table}", start=start, end=end, **ids, **more)

    def call(self, name, pid, start, end, correlation):
        ids = {"globalTid": self.global_id(pid, pid), "correlationId": correlation}
        self.add("CUPTI_ACTIVITY_KIND_RUNTIME", start=start, end=end, nameId=self.string(name), **ids)

    def nvtx(self, text, pid, start, end):
        self.add("NVTX_EVENTS", start=start, end=end, eventType=59, text=text, globalTid=self.global_id(pid, pid))


def two_process_export(path):
    """Each process has its own GPU as device 0, and both use correlation 1."""
    export = NsysExport(path)
    for pid, gpu in (100, 1), (200, 0):
        export.add("TARGET_INFO_GPU", id=gpu, name=f"Model {gpu}", uuid=f"0000000{gpu}-aaaa-bbbb-cccc-ddddeeeeffff")
        export.add("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=0, gpuId=gpu)
        export.nvtx("decode", pid, 0, 900)
        export.nvtx(f"aten::mm, op_id = 5, sizes = [[{pid}, 8], [8, 4]], input_op_ids = [(1,0), (2,0)]", pid, 10, 50)
        export.call("cudaLaunchKernel_v7000", pid, 20, 30, 1)
        export.work("KERNEL", pid, 1000, 1000 + pid, 1, demangledName=export.string("gemm<(int)1>(T1)"))
        export.work("MEMCPY", pid, 2000, 2007, 2, bytes=64, copyKind=1, srcKind=0, dstKind=2)
    return export


def strict_json(text):
    """Refuses NaN and infinity, which Python would read."""

    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def span_ns(event):
    start = round(event["ts"] * 1000)
    return start, start + round(event["dur"] * 1000)


def check_trace(trace):
    """Perfetto's rules: the slices of a track nest, and each end of a flow lies in a slice."""
    tracks, flows = defaultdict(list), defaultdict(list)
    for event in trace["traceEvents"]:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
        elif event["ph"] in "sf":
            flows[event["id"]].append(event)
    starts = set()
    for track, events in tracks.items():
        open_ends = []
        for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
            start, end = span_ns(event)
            open_ends = [other for other in open_ends if other > start]
            assert not open_ends or (end <= open_ends[-1] and "stream" not in event["args"]), event
            open_ends.append(end)
            starts.add((track, event["ts"], event["args"].get("correlation")))
    for number, ends in flows.items():
        assert [end["ph"] for end in ends].count("s") == 1 and len(ends) > 1
        assert all(((end["pid"], end["tid"]), end["ts"], number) in starts for end in ends)


def slices(trace, category):
    return [event for event in trace["traceEvents"] if event.get("cat") == category]
