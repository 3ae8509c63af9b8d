"""Recordings of a made-up server, whose families and curves are plain to see."""

from tests.support.recordings import Recording, tensor

WEIGHTS = [(4096, 28672), (14336, 4096), (4096, 6144), (4096, 4096)]


def matrix(rows, columns):
    return tensor(rows, columns, strides=[columns, 1])


def weight(inner, outer):
    return tensor(inner, outer, strides=[1, inner])


def indices(*shape):
    return tensor(*shape, dtype="int32")


def product(made, tokens, inner=4096, outer=28672):
    return made.operator("aten::mm", {"self": matrix(tokens, inner), "mat2": weight(inner, outer)})


def tiled(tokens):
    """A kernel and its time, as a multiple of the smallest. Tiles have 64 rows up to 64 tokens, and 128 from there."""
    return ("gemm_tile64", 1) if tokens <= 64 else ("gemm_tile128", 2 * -(-tokens // 128))


def server(token_counts, weights=WEIGHTS, calls=4, slower=1):
    """Each weight at each number of tokens. The smallest call takes a nanosecond for each 1,024 of its weight."""
    made = Recording()
    for tokens in token_counts:
        kernel, multiple = tiled(tokens)
        for inner, outer in weights:
            ns = int(multiple * slower * inner * outer / 1024)
            made.kernel(kernel, calls, ns, op=product(made, tokens, inner, outer))
    return made
