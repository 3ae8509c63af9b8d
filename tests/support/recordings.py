"""Writes recordings from the format's description alone, so that tests can give the reader anything at all."""

import struct
from pathlib import Path

MASK = 2**64 - 1
START = 1_700_000_000 * 10**9
STRING, FACT, NOTICE, DEVICE, SIGNATURE, OPERATOR, OUTPUTS, RANGE, STACK, KERNEL, GRAPH, SITE = range(1, 13)
STATE, TOTALS, VARIES, BUSY, TIMELINE = 64, 65, 67, 68, 96
SOURCES = ["kernel", "torch", "triton", "cublas", "cudnn", "nccl", "tvm_ffi"]
KINDS = [None, "kernel", "copy", "graph", "call", "range"]
DTYPES = {"int32": 7, "int64": 9, "bfloat16": 11, "float32": 12}
STARTS_CALL, UNHOOKED, FOLDED = 1, 2, 4
STATE_FIELDS = ["counting_since", "pending", "dropped", "bad_times", "unwrapped"]


def padded(data):
    return data + bytes(-len(data) % 8)


def hash_bytes(seed, data):
    for word in (len(data), *struct.unpack(f"<{(len(data) + 7) // 8}Q", padded(data))):
        product = (seed ^ word ^ 0xA0761D6478BD642F) * 0xE7037ED1A0B428DB
        seed = ((product & MASK ^ product >> 64) + seed) & MASK
    return seed


def record(kind, key, body, epoch=0):
    rest = struct.pack("<5I", hash_bytes(2, body) & 0xFFFFFFFF, kind, len(body), key, epoch)
    return struct.pack("<I", hash_bytes(1, rest) & 0xFFFFFFFF) + rest + padded(body)


def head(kind, count=0, flags=0, dtype=0, alignment=0):
    return struct.pack("<4BI", kind, flags, dtype, alignment, count)


def tensor(*shape, dtype="bfloat16", strides=None, alignment=16):
    words = struct.pack(f"<{2 * len(shape)}q", *shape, *(strides or [0] * len(shape)))
    return head(7, len(shape), 0 if strides else 2, DTYPES[dtype], alignment) + words


def cut_list(*items):
    return head(6, len(items), flags=1) + b"".join(map(value, items))


def raw(layout, number):
    data = struct.pack(f"<{layout}", number)
    return head(9, len(data)) + padded(data)


def value(item):
    """Bytes are a value already."""
    if item is None:
        return head(0)
    if isinstance(item, bool):
        return head(1, item)
    if isinstance(item, int):
        return head(2) + struct.pack("<q", item)
    if isinstance(item, float):
        return head(4) + struct.pack("<d", item)
    if isinstance(item, str):
        return head(5, len(item.encode())) + padded(item.encode())
    if isinstance(item, list):
        return head(6, len(item)) + b"".join(map(value, item))
    return item


def bucket(ns):
    shift = ns.bit_length() - 5
    return ns if ns < 32 else shift * 16 + (ns >> shift)


class Recording:
    """One process. Each method that defines something returns its number."""

    def __init__(self, title="server", gpu=1, timer=1, ended=1, **facts):
        self.title, self.timer, self.ended = title, timer, ended
        self.state = dict.fromkeys(STATE_FIELDS, 0)
        self.definitions, self.numbers = [], {}
        self.totals, self.varying, self.executions = [bytes(88)], [], []
        self.clock = START
        for name, text in {"host": "node", "pid": 41, "start_ns": START, **facts}.items():
            self.define(FACT, f"{name}\0{text}".encode())
        name = self.string("NVIDIA H100 80GB HBM3")
        self.define(DEVICE, struct.pack("<2I16sQ4I", 0, name, bytes([gpu]) * 16, 80 << 30, 9, 0, 132, 50 << 20))

    def define(self, kind, body):
        self.numbers[kind] = self.numbers.get(kind, 0) + 1
        self.definitions.append(record(kind, self.numbers[kind], body))
        return self.numbers[kind]

    def string(self, text):
        return self.define(STRING, text if isinstance(text, bytes) else text.encode()) if text else 0

    def operator(self, name, arguments=None, source="torch", parent=0, place=0, outputs=None, notes=None):
        """`arguments` is a dict, a list for unnamed ones, or None when they are not known."""
        names = list(arguments) if isinstance(arguments, dict) else []
        strings = [self.string(text) for text in names + [text for pair in (notes or {}).items() for text in pair]]
        layout = f"<3I2H{len(strings)}I"
        fields = SOURCES.index(source), self.string(name), 0, len(names), len(notes or {})
        signature = self.define(SIGNATURE, struct.pack(layout, *fields, *strings))
        words = b"".join(map(value, arguments.values() if names else arguments or []))
        number = self.define(OPERATOR, struct.pack("<4I", signature, parent, place, arguments is None) + words)
        if outputs:
            self.define(OUTPUTS, struct.pack("<2I", number, 0) + b"".join(outputs))
        return number

    def varies(self, place, word, first, low, high):
        self.varying.append(struct.pack("<2I3q", place, word, first, low, high))

    def range(self, name, parent=0):
        return self.define(RANGE, struct.pack("<3I", parent, self.string(name), 0))

    def stack(self, *frames):
        packed = [struct.pack("<2IQ", self.string(file), self.string(name), line) for file, name, line in frames]
        return self.define(STACK, b"".join(packed))

    def graph(self, nodes):
        return self.define(GRAPH, struct.pack("<I", nodes))

    def site(self, kind, what=0, launched=1, ns=None, timed=None, amount=0, flags=STARTS_CALL, stream=7, **links):
        """Each timed execution takes `ns`. `links` are op, library, range, graph, device and the two stacks."""
        numbers = [links.get(name, 0) for name in ["op", "library", "range", "graph", "native_stack", "python_stack"]]
        geometry = (2, 1, 1, 64, 1, 1) if kind == "kernel" else (0,) * 6
        body = struct.pack(
            "<2BH4I6H8I", KINDS.index(kind), links.get("device", 0), flags, what, *geometry, 0, 0, 0, 0, *numbers, 0
        )
        number = self.define(SITE, body)
        timed = (0 if ns is None else launched) if timed is None else timed
        ns = ns or 0
        inline = [bucket(ns) << 22 | timed] + [0] * 7
        self.totals.append(struct.pack("<7Q8I", launched, timed, ns * timed, ns, ns, ns, amount, *inline))
        for _ in range(timed if kind in ("kernel", "copy", "graph") else 0):
            self.executions.append((self.clock, self.clock + ns, self.clock - 1000, 0, number, 1, stream, 0))
            self.clock += 2 * ns
        return number

    def kernel(self, name, launched=1, ns=None, **rest):
        return self.site(
            "kernel", self.define(KERNEL, struct.pack("<3I", self.string(name), 32, 0)), launched, ns, **rest
        )

    def _pages(self):
        pages = [(TOTALS, self.totals), (VARIES, self.varying)]
        if self.executions:
            busy = sum(end - start for start, end, *_ in self.executions)
            figures = struct.pack("<6Q", busy, self.executions[0][0], self.executions[-1][1], 0, 0, 0)
            pages.append((BUSY, [figures + bytes(8 * 512)]))
        return [
            record(kind, 0, struct.pack("<2I", len(elements[0]), len(elements)) + b"".join(elements), epoch=1)
            for kind, elements in pages
            if elements
        ]

    def bytes(self, version=1, timeline=True):
        pages = self._pages()
        entries = b"".join(struct.pack("<4Q4I", *entry) for entry in self.executions)
        ring = record(TIMELINE, 0, struct.pack("<Q2I", 0, 48, len(self.executions)) + entries) if timeline else b""
        before = b"KHOOKREC" + struct.pack("<2I", version, 16) + b"".join(self.definitions)
        after = b"".join(pages) + ring

        def state(size):
            digest = sum(struct.unpack_from("<I", page)[0] for page in pages)
            fields = self.clock, size, digest, self.timer, self.ended, 1, 0, self.clock - START, *self.state.values()
            title = self.title if isinstance(self.title, bytes) else self.title.encode()
            return record(STATE, 0, struct.pack("<3Q4I7Q256s", *fields, len(self.executions), title), epoch=1)

        return before + state(len(before + state(0) + after)) + after

    def write(self, path, **options):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(self.bytes(**options))
        return path


def model(**options):
    """A little of everything: operators, a library call, ranges, a stack, a graph, a copy and a wait."""
    made = Recording(**options)
    step = made.range("step")
    linear = made.operator("aten::linear")
    left, right = tensor(32, 4096, strides=[4096, 1]), tensor(4096, 14336, strides=[1, 4096])
    mm = made.operator("aten::mm", {"self": left, "mat2": right}, parent=linear)
    gemm = made.operator("cublasGemmEx", {"m": 14336, "n": 32, "k": 4096, "transa": "T"}, "cublas", parent=mm)
    stack = made.stack(("/app/model.py", "forward", 88), ("/app/serve.py", "main", 7))
    made.kernel("tile_main", 10, 50_000, op=mm, library=gemm, range=made.range("layer0", step), python_stack=stack)
    made.kernel("tile_finish", 10, 2_000, op=mm, library=gemm, range=step, python_stack=stack, flags=0)
    graph = made.graph(2)
    cat = made.operator("aten::cat", {"tensors": [tensor(4, 8, 512), tensor(4, 8, 64)], "dim": 2})
    made.kernel("_Z6gatherPKfi", 5, 3_000, op=cat, graph=graph)
    made.kernel("tile_main", 5, 40_000, op=mm, library=gemm, graph=graph)
    made.site("graph", launched=5, amount=215_000, graph=graph, range=step)
    made.site("copy", 1, 3, 1_000, amount=4096)
    made.site("call", made.string("cuStreamSynchronize"), 4, 9_000)
    made.site("range", launched=10, ns=100_000, range=step)
    return made
