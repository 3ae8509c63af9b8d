"""Sends requests of random lengths to a server on loopback, through the completions API that both engines have.

As a command, it waits for the server, sends them, and prints the tokens that the replies count:

    python3 -m tests.engines.traffic PORT --requests 200
"""

import argparse
import http.client
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple, Optional

from tests.engines.models import WORDS
from tests.support.harness import wait_until

DEADLINE_S = 1800


class Tokens(NamedTuple):
    prompt: int
    output: int


def ask(port: int, path: str, body: Optional[dict] = None) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE_S)) as connection:
        if body is None:
            connection.request("GET", path)
        else:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        reply = connection.getresponse()
        contents = reply.read()
    if reply.status != http.client.OK:
        raise ConnectionError(f"{path} gave {reply.status}: {contents!r}")
    return contents


def is_ready(port: int) -> bool:
    try:
        ask(port, "/health")
    except ConnectionError:
        return False
    return True


def random_lengths(count: int, longest_prompt: int, longest_output: int) -> list[Tokens]:
    lengths = random.Random(1)
    return [Tokens(lengths.randint(2, longest_prompt), lengths.randint(2, longest_output)) for _ in range(count)]


def prompt_of(number: int, length: int) -> list[int]:
    """Each prompt is new, so that the prefix cache does not shorten it."""
    words = range(3, WORDS)
    return [words[number % len(words)], *random.Random(number).choices(words, k=length - 1)]


def complete(port: int, model: str, number: int, lengths: Tokens) -> Tokens:
    prompt = prompt_of(number, lengths.prompt)
    request = {"model": model, "prompt": prompt, "max_tokens": lengths.output, "ignore_eos": True}
    usage = json.loads(ask(port, "/v1/completions", request))["usage"]
    return Tokens(usage["prompt_tokens"], usage["completion_tokens"])


def send(port: int, requests: list[Tokens], clients: int) -> list[Tokens]:
    """Return what each reply counts."""
    model = json.loads(ask(port, "/v1/models"))["data"][0]["id"]
    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(partial(complete, port, model), range(len(requests)), requests))


def main() -> None:
    parser = argparse.ArgumentParser(description="Sends requests of random lengths to a server on loopback.")
    parser.add_argument("port", type=int)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--clients", type=int, default=16, help="how many requests are open at once")
    parser.add_argument("--prompt", type=int, default=900, help="the most tokens in a prompt")
    parser.add_argument("--output", type=int, default=60, help="the most tokens in a reply")
    options = parser.parse_args()
    wait_until(partial(is_ready, options.port), "the server", DEADLINE_S)
    replies = send(options.port, random_lengths(options.requests, options.prompt, options.output), options.clients)
    prompt, output = map(sum, zip(*replies))
    print(f"{len(replies)} requests, {prompt} prompt tokens, {output} output tokens")


if __name__ == "__main__":
    main()
