"""Finds the visible GPUs without Paddle, so that nothing is downloaded where there are none."""

import os
import shutil
import subprocess


class NoGpuError(Exception):
    """The machine has no usable GPU. The message says how that is known."""


def visible_gpus() -> list[str]:
    """Values for `CUDA_VISIBLE_DEVICES`, one for each GPU."""
    if not shutil.which("nvidia-smi"):
        raise NoGpuError("no GPU: nvidia-smi is not on the PATH")
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=60, check=True)
    except subprocess.SubprocessError:
        raise NoGpuError("no GPU: nvidia-smi cannot reach one") from None
    gpus = listed.stdout.split()
    if not gpus:
        raise NoGpuError("no GPU: nvidia-smi lists none")
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus
    # CUDA reads the list up to the first invalid entry, which by custom is -1.
    gpus = [gpu.strip() for gpu in chosen.partition("-1,")[0].split(",")]
    gpus = [gpu for gpu in gpus if gpu not in ("", "-1")]
    if not gpus:
        raise NoGpuError("no GPU: CUDA_VISIBLE_DEVICES hides them all")
    return gpus
