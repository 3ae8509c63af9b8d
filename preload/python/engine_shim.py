"""Reports an inference engine's steps to the library, in which this file is embedded.

It wraps the method that runs a step, and reads a few counts from its argument. It touches no tensor. If anything is not
as expected, it says so once and from then on only passes the calls on.
"""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    # Requests, prefill tokens and decode tokens; or None where the engine has nothing to run.
    Sizes = tuple[int, int, int] | None

    # engine.c provides these.
    def host_engine(name: str | None) -> None: ...
    def host_group(group: str) -> None: ...
    def host_step(requests: int, prefill_tokens: int, decode_tokens: int) -> None: ...
    def host_idle() -> None: ...
    def host_notice(text: str) -> None: ...


class Adapter:
    def __init__(self, title: str, read_sizes: Callable[[Any, Any], Sizes], read_group: Callable[[Any], Any]) -> None:
        self.title, self.read_sizes, self.read_group = title, read_sizes, read_group
        self.working = True
        self.has_stepped = False
        self.warm_ups = 0

    def step_aside(self, reason: str) -> None:
        self.working = False
        host_idle()
        host_engine(None)
        what = "later steps are not counted" if self.has_stepped else "steps are inferred from the launches"
        host_notice(f"{what}, since khook cannot read this version of {self.title} ({reason})")

    def note_group(self, engine: Any) -> None:
        try:
            group = self.read_group(engine)
        except Exception:
            return  # The report then goes by the ranks.
        host_group(str(group))

    def begin(self, engine: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> bool:
        """Returns whether the call is an empty step."""
        try:
            sizes = self.read_sizes(engine, arguments[0] if arguments else next(iter(named.values())))
            if sizes is None:
                return True
            host_step(*sizes)
        except Exception as error:
            self.step_aside(f"{type(error).__name__} in reading a step's sizes")
            return False
        if not self.has_stepped:
            self.has_stepped = True
            self.note_group(engine)
        return False

    def wrap_step(self, original: Any) -> Any:
        def step(engine: Any, *arguments: Any, **named: Any) -> Any:
            is_empty = self.working and not self.warm_ups and self.begin(engine, arguments, named)
            result = original(engine, *arguments, **named)
            # An empty step tidies up after the last one.
            if is_empty:
                host_idle()
            return result

        return step

    def wrap_warm_up(self, original: Any) -> Any:
        def warm_up(*arguments: Any, **named: Any) -> Any:
            self.warm_ups += 1
            try:
                return original(*arguments, **named)
            finally:
                self.warm_ups -= 1

        return warm_up

    def wrap_idle(self, original: Any) -> Any:
        def idle(*arguments: Any, **named: Any) -> Any:
            if self.working:
                host_idle()
            return original(*arguments, **named)

        return idle

    def attach(self, engine_class: Any, step: str, warm_ups: tuple[str, ...] = (), idles: tuple[str, ...] = ()) -> None:
        def methods(*names: str) -> list[str]:
            return [name for name in names if callable(getattr(engine_class, name, None))]

        # Without its sign of idleness, a step would seem to last until the next request.
        for needed in (step,), idles:
            if needed and not methods(*needed):
                self.step_aside(f"{engine_class.__name__} has no {needed[0]}")
                return
        for names, wrap in ((step,), self.wrap_step), (warm_ups, self.wrap_warm_up), (idles, self.wrap_idle):
            for name in methods(*names):
                original = getattr(engine_class, name)
                setattr(engine_class, name, functools.wraps(original)(wrap(original)))
        host_engine(self.title.lower())


def vllm_sizes(_worker: Any, scheduled: Any) -> Sizes:
    """A request decodes once it has an output, and runs no more than its one token and its drafts. One that was
    preempted has outputs too, and runs its whole prompt again."""
    total, tokens_of = scheduled.total_num_scheduled_tokens, scheduled.num_scheduled_tokens
    if not total:
        return None
    cached, drafts = scheduled.scheduled_cached_reqs, scheduled.scheduled_spec_decode_tokens
    outputs = cached.num_output_tokens
    if len(outputs) == len(tokens_of) and 0 not in outputs and total == len(outputs) + sum(map(len, drafts.values())):
        return len(tokens_of), 0, total
    decode = 0
    for index, request in enumerate(cached.req_ids):
        tokens = tokens_of[request]
        if outputs[index] and (tokens == 1 or request in drafts):
            decode += tokens
    return len(tokens_of), total - decode, decode


def vllm_group(worker: Any) -> Any:
    return worker.vllm_config.instance_id, worker.vllm_config.parallel_config.data_parallel_rank


def vllm(worker_class: Any) -> None:
    warm_ups = "compile_or_warm_up_model", "determine_available_memory"
    Adapter("vLLM", vllm_sizes, vllm_group).attach(worker_class, "execute_model", warm_ups=warm_ups)


def sglang_draft_tokens(scheduler: Any) -> int:
    """Newer versions keep this setting apart from the others."""
    get_settings = getattr(sys.modules[type(scheduler).__module__], "get_spec", lambda: scheduler.server_args)
    return get_settings().speculative_num_draft_tokens or 0


def sglang_sizes(scheduler: Any, batch: Any) -> Sizes:
    mode, requests = batch.forward_mode.name, len(batch.reqs)
    if mode in ("IDLE", "PREBUILT") or not requests:
        return None
    if mode in ("DECODE", "TARGET_VERIFY"):
        each = 1 if batch.spec_algorithm.is_none() else sglang_draft_tokens(scheduler)
        return requests, 0, requests * each
    decode = len(batch.decoding_reqs) if mode == "MIXED" else 0
    return requests, batch.extend_num_tokens - decode, decode


def sglang_group(scheduler: Any) -> Any:
    """Under data-parallel attention, a tensor-parallel group is several that take steps of their own."""
    replica = getattr(scheduler.server_args, "dist_init_addr", None) or scheduler.nccl_port
    return replica, scheduler.tp_group.rank_in_group // scheduler.attn_tp_group.world_size


def sglang(scheduler_class: Any) -> None:
    idles = "on_idle", "self_check_during_idle"
    Adapter("SGLang", sglang_sizes, sglang_group).attach(scheduler_class, "run_batch", idles=idles)
