"""Backward passes inside NVTX ranges. Each kernel that matters is a negation, of as many elements as its tag."""

import threading

import torch
from torch.cuda import nvtx
from torch.utils.checkpoint import checkpoint


def mark(tag):
    torch.empty(tag, device="cuda").neg_()


class Calls(torch.autograd.Function):
    @staticmethod
    def forward(context, x, action):
        context.action = action
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        context.action()
        return gradient, None


def leaf(size=1):
    return torch.empty(size, device="cuda", requires_grad=True)


def loss_that(action):
    return Calls.apply(leaf(), action).sum()


def in_threads(*actions):
    threads = [threading.Thread(target=action) for action in actions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def built_in():
    loss = (leaf(1) * 2).neg().sum()
    with nvtx.range("step"), nvtx.range("built in"):
        loss.backward()


def with_a_range_inside():
    def action():
        nvtx.range_pop()  # one too many, which must not close the caller's
        with nvtx.range("inside"):
            mark(2)
        in_threads(lambda: mark(3))
        torch.autograd.Variable._execution_engine.queue_callback(lambda: mark(4))

    with nvtx.range("custom"):
        loss_that(action).backward()


def outside_any_range():
    loss_that(lambda: mark(5)).backward()


def reentrant():
    loss = checkpoint(lambda x: Calls.apply(x, lambda: mark(6)), leaf(), use_reentrant=True).sum()
    with nvtx.range("checkpointed"):
        loss.backward()


def failing():
    try:
        with nvtx.range("failing"):
            loss_that(lambda: 1 / 0).backward()
    except ZeroDivisionError:
        with nvtx.range("after the failure"):
            x = leaf()
            torch.autograd.grad(Calls.apply(x, lambda: mark(7)).sum(), x)


def two_at_once():
    """Both have begun before either launches anything."""
    both_began = threading.Barrier(2)

    def train(device, tag):
        def action():
            both_began.wait()
            mark(tag)

        x = torch.empty((), device=f"cuda:{device}", requires_grad=True)
        loss, seed = Calls.apply(x, action), torch.empty_like(x)
        with nvtx.range(f"thread {device}"):
            loss.backward(seed)

    in_threads(lambda: train(0, 8), lambda: train(1, 9))


def captured():
    graph = torch.cuda.CUDAGraph()
    with nvtx.range("around the capture"), torch.cuda.graph(graph), nvtx.range("in the capture"):
        loss_that(lambda: mark(10)).backward()
    graph.replay()


for case in (built_in, with_a_range_inside, outside_any_range, reentrant, failing, two_at_once, captured):
    case()
torch.cuda.synchronize()
