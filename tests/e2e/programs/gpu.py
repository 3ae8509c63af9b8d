"""The CUDA driver through ctypes. As a program, it runs the statements in its arguments, or else those on stdin."""

import contextlib
import ctypes
import functools
import importlib
import os
import sys
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

FOREVER = 1 << 62
MODULES = ["resource", "signal", "subprocess", "threading"]


@functools.cache
def driver():
    return ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    result = getattr(driver(), name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def use(device=0):
    call("cuInit", 0)
    call("cuCtxSetCurrent", create("cuDevicePrimaryCtxRetain", device))


@functools.cache
def kernel(name):
    module = create("cuModuleLoadData", f".visible .entry {name}(.param .u32 n) {{ ret; }}".encode())
    return create("cuModuleGetFunction", module, name.encode())


def launch(name, count=1, n=0, ns=None, stream=None, blocks=1):
    function, value = kernel(name), c_int(n)
    parameters = (c_void_p * 1)(ctypes.addressof(value))
    for _ in range(count):
        if ns is not None:
            driver().simgpu_next_duration(c_uint64(ns))
        call("cuLaunchKernel", function, blocks, 1, 1, 32, 1, 1, 0, stream, parameters, None)


def sync():
    call("cuCtxSynchronize")


def work(name, count=1, **options):
    launch(name, count, **options)
    sync()


def new_stream():
    return create("cuStreamCreate", 1)


def capture(name, sizes):
    """An executable graph with a kernel for each size."""
    stream, graph = new_stream(), c_void_p()
    kernel(name)
    call("cuStreamBeginCapture_v2", stream, 0)
    for n in sizes:
        launch(name, n=n, stream=stream)
    call("cuStreamEndCapture", stream, byref(graph))
    return create("cuGraphInstantiateWithFlags", graph, c_uint64(0))


def replay(graph, count=1):
    for _ in range(count):
        call("cuGraphLaunch", graph, None)
    sync()


def fill(size):
    call("cuMemsetD8_v2", create("cuMemAlloc_v2", c_size_t(max(size, 1))), 0, c_size_t(size))


@functools.cache
def ranges():
    return ctypes.CDLL(f"{os.environ['BUILD']}/programs/libranges.so")


@contextlib.contextmanager
def label(name):
    ranges().push(name.encode())
    yield
    ranges().pop()


def meet(folder, count):
    """Wait for the job's other ranks, as a collective does."""
    Path(folder, f"rank-{os.getpid()}").touch()
    while len(list(Path(folder).glob("rank-*"))) < count:
        time.sleep(0.01)


def main():
    names = {**globals(), **{name: importlib.import_module(name) for name in MODULES}}
    for line in sys.argv[1:]:
        exec(line, names)
    for number, line in enumerate([] if sys.argv[1:] else sys.stdin, 1):
        exec(line, names)
        print("done", number, flush=True)


if __name__ == "__main__":
    main()
