"""Starting TensorFlow on what this machine has."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from pipelines.errors import PancanError
from pipelines.stage.notes import note, say


def _has_bfloat16(gpus: list[Any], tf: Any) -> bool:
    if gpus:
        return all(
            tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,))[0] >= 8 for gpu in gpus
        )
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and any(flag in cpu.read_text() for flag in ("amx_bf16", "avx512_bf16"))


@cache
def start_tensorflow() -> str:
    """Import and configure it. Returns the Keras dtype policy for large matrix products."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    if not gpus and os.environ.get("PANCAN_REQUIRE_GPU", "0") != "0":
        raise PancanError("PANCAN_REQUIRE_GPU is set, but TensorFlow sees no GPU; check the driver and the `gpu` extra")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    policy = os.environ.get("PANCAN_PRECISION") or ("mixed_bfloat16" if _has_bfloat16(gpus, tf) else "float32")
    if policy not in ("mixed_bfloat16", "float32"):
        raise PancanError(f"PANCAN_PRECISION is {policy!r}; use float32 or mixed_bfloat16")
    device = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU") if gpus else "CPU"
    say(f"Training on {device} in {policy}")
    note(device=device, precision=policy, tensorflow=tf.__version__)
    return policy
