"""Running a network on onnxruntime, quietly and safely across forks."""

import os
from pathlib import Path
from typing import Any


def load_session(file: Path) -> Any:
    """It has no thread pool, because onnxruntime's spins while idle and does not survive a fork."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read on import, before the call below can be made.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Both take locks during a run, which a fork on another thread would copy while they are held.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4  # Failures are raised; they need not be printed too.
    return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
