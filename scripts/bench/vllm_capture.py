"""Start vLLM with its default graph sizes, and write the CPU seconds of their capture: vllm_capture.py MODEL FILE

The engine runs in this process, and the time is that of all its threads, so it includes khook's own thread.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"

from vllm import LLM
from vllm.v1.worker.gpu.model_runner import GPUModelRunner

capture_model = GPUModelRunner.capture_model


def capture_and_exit(*arguments: Any, **options: Any) -> None:
    start = time.process_time()
    capture_model(*arguments, **options)
    Path(sys.argv[2]).write_text(str(time.process_time() - start))
    os._exit(0)


GPUModelRunner.capture_model = capture_and_exit
# `vllm serve` has these two limits on an H100.
LLM(sys.argv[1], load_format="dummy", kv_cache_memory_bytes=8 << 30, max_num_batched_tokens=8192, max_num_seqs=1024)
sys.exit("vLLM captured no graphs")
