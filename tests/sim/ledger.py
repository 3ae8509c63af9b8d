"""Reads the simulated GPU's ledger: what each process ran, and which entry points it called.

    ledger = read(folder)       # the folder that SIMGPU_LEDGER named; raises if a rule was broken
    ledger.kernels["gemm"]      # Total(count, total_ns, bytes, in_graph)
    ledger.copies["HtoD"]       # also DtoH, DtoD, PtoP, HtoH and memset
    ledger.calls["cuInit"]      # by exported symbol
    ledger.executions           # each kernel, copy and memset; empty if it kept only totals

As a command, it prints the totals of a folder.
"""

import argparse
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

FOREVER = 1 << 62
COUNTER = struct.Struct("=4Q")


class ViolationError(AssertionError):
    """A process broke a rule of the driver or of CUPTI."""


@dataclass
class Total:
    count: int = 0
    total_ns: int = 0  # work that never ends adds nothing
    bytes: int = 0
    in_graph: int = 0

    def add(self, count: int, total_ns: int, size: int, in_graph: int) -> None:
        self.count += count
        self.total_ns += total_ns
        self.bytes += size
        self.in_graph += in_graph


@dataclass(frozen=True)
class Execution:
    """Times are CLOCK_REALTIME nanoseconds. They are settled at launch, so a killed process may list future work."""

    pid: int
    kind: str  # kernel, copy, memset or graph
    name: str  # a kernel's as it was loaded; a copy's is its direction
    device: int
    context: int
    stream: int
    start: int
    end: int
    host_time: int
    thread: int
    correlation: int  # 0 without CUPTI
    graph: int  # the executable graph's id, or 0
    node: int
    bytes: int
    shared_bytes: int
    registers: int
    unhooked: bool
    image_hash: int  # with SIMGPU_LEDGER_ARGUMENTS=1: FNV-1a, 64 bits
    grid: tuple[int, ...]
    block: tuple[int, ...]
    cluster: tuple[int, ...]
    source: str  # pageable, pinned, device, array or managed
    target: str
    arguments: str  # with SIMGPU_LEDGER_ARGUMENTS=1: the packed parameters in hexadecimal

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def in_graph(self) -> bool:
        return self.graph != 0


@dataclass
class Ledger:
    pids: list[int] = field(default_factory=list)
    kernels: dict[str, Total] = field(default_factory=dict)
    copies: dict[str, Total] = field(default_factory=dict)
    graphs: Total = field(default_factory=Total)  # whole launches
    calls: Counter[str] = field(default_factory=Counter)
    executions: list[Execution] = field(default_factory=list)
    graph_launches: list[Execution] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)

    @property
    def kernel_count(self) -> int:
        return sum(total.count for total in self.kernels.values())

    @property
    def kernel_total_ns(self) -> int:
        return sum(total.total_ns for total in self.kernels.values())

    @property
    def execution_count(self) -> int:
        return self.kernel_count + sum(total.count for total in self.copies.values())

    def busy_ns(self, device: int = 0) -> int:
        """The length of the union of the device's kernels, copies and memsets."""
        busy = reached = 0
        for start, end in sorted((each.start, each.end) for each in self.executions if each.device == device):
            busy += max(0, end - max(start, reached))
            reached = max(reached, end)
        return busy


def _execution(pid: int, kind: str, name: str, fields: list[str]) -> Execution:
    device, context, stream, start, end, host_time, thread, correlation = map(int, fields[:8])
    graph, node, size, shared_bytes, registers, unhooked, image_hash = map(int, fields[8:15])
    grid, block, cluster = (tuple(map(int, triple.split(","))) for triple in fields[15:18])
    place = (device, context, stream, start, end, host_time, thread, correlation, graph, node)
    details = (size, shared_bytes, registers, bool(unhooked), image_hash, grid, block, cluster)
    return Execution(pid, kind, name, *place, *details, fields[18], fields[19], fields[20])


def _add_totals(ledger: Ledger, path: Path, names: dict[int, tuple[str, str]]) -> None:
    with path.open("rb") as file:
        counters = file.read((max(names, default=0) + 1) * COUNTER.size)
    for number, (kind, name) in names.items():
        values = COUNTER.unpack_from(counters, number * COUNTER.size)
        if kind == "call":
            ledger.calls[name] += values[0]
        elif kind == "graph":
            ledger.graphs.add(*values)
        elif values[0]:
            (ledger.kernels if kind == "kernel" else ledger.copies).setdefault(name, Total()).add(*values)


def _add_process(ledger: Ledger, log: Path, pid: int) -> None:
    ledger.pids.append(pid)
    names: dict[int, tuple[str, str]] = {}
    *lines, _unfinished = log.read_text(errors="replace").split("\n")
    for line in lines:
        tag, first, *rest = line.split("\t")
        if tag == "counter":
            names[int(first)] = rest[0], bytes.fromhex(rest[1]).decode(errors="replace")
        elif tag == "violation":
            ledger.violations.append(first)
        else:
            execution = _execution(pid, *names[int(first)], rest)
            (ledger.graph_launches if execution.kind == "graph" else ledger.executions).append(execution)
    _add_totals(ledger, log.with_suffix(".totals"), names)


def read(folder: Path | str, *, pid: int | None = None, allow_violations: bool = False) -> Ledger:
    """The ledgers of all processes added together, or that of one. A process that never called cuInit has none."""
    ledger = Ledger()
    for log in sorted(Path(folder).glob(f"{pid or '*'}-*.log")):
        _add_process(ledger, log, int(log.name.partition("-")[0]))
    if ledger.violations and not allow_violations:
        raise ViolationError("; ".join(ledger.violations))
    return ledger


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the totals of a simulated GPU's ledger.")
    parser.add_argument("folder", type=Path)
    ledger = read(parser.parse_args().folder, allow_violations=True)
    print(f"{'count':>10} {'total ns':>14}  work")
    for name, total in sorted((ledger.kernels | ledger.copies).items(), key=lambda item: -item[1].total_ns):
        print(f"{total.count:10} {total.total_ns:14}  {name}")
    print(f"\n{'calls':>10}  entry point")
    for name, count in ledger.calls.most_common():
        print(f"{count:10}  {name}")
    for violation in ledger.violations:
        print(f"violation: {violation}")


if __name__ == "__main__":
    main()
