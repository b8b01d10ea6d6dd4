"""What can be known of the GPUs without Paddle, so that nothing useless is downloaded."""

import csv
import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from paddlegrid.schema.errors import InstallError
from paddlegrid.system.processes import run_command


class NoGpuError(InstallError):
    """The machine has no usable GPU. The message says how that is known."""


@dataclass(frozen=True)
class Gpu:
    #: A value for `CUDA_VISIBLE_DEVICES`.
    id: str
    name: str
    driver: int
    capability: float
    #: 0 where the driver does not say.
    free_mib: int


class _Needs(NamedTuple):
    driver: int
    oldest_card: float
    newest_card: float


#: The oldest driver and the compute capabilities that each of Paddle's CUDA builds works with.
_BUILDS = {
    "cu118": _Needs(450, 6.0, 9.0),
    "cu126": _Needs(550, 7.0, 9.0),
    "cu129": _Needs(570, 7.5, 12.1),
    "cu130": _Needs(580, 7.5, 12.1),
}
_LIBRARIES = {"libcuda": "the driver's library", "libcudnn": "cuDNN"}
_UNLOADED = re.compile(
    r"dynamic library \((lib[\w.]+)|\b(lib[\w.]+): cannot open shared object file"
)


def visible_gpus() -> list[Gpu]:
    if not (program := shutil.which("nvidia-smi")):
        raise NoGpuError("no GPU: nvidia-smi is not on the PATH")
    if not (gpus := _listed_gpus(program)):
        raise NoGpuError("no GPU: nvidia-smi lists none")
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return gpus
    visible = []
    for name in map(str.strip, chosen.split(",")):
        named = [g for n, g in enumerate(gpus) if name == str(n) or g.id.startswith(name or " ")]
        if name.startswith("MIG-"):
            # nvidia-smi lists only whole cards, and a part's memory is not the card's.
            named = [Gpu(name, gpus[0].name, gpus[0].driver, gpus[0].capability, 0)]
        # CUDA reads the list up to the first invalid entry, which by custom is -1.
        if not named:
            break
        visible.append(named[0])
    if not visible:
        raise NoGpuError("no GPU: CUDA_VISIBLE_DEVICES hides them all")
    return visible


@cache
def _listed_gpus(program: str) -> list[Gpu]:
    # Drivers before 510 cannot be asked for the compute capability.
    for last in ("compute_cap", "name"):
        query = f"--query-gpu=uuid,name,driver_version,memory.free,{last}"
        code, output = run_command([program, query, "--format=csv,noheader,nounits"], 60)
        if code is None:
            raise NoGpuError("no GPU: nvidia-smi does not answer")
        if not code:
            lines = csv.reader(output.splitlines(), skipinitialspace=True)
            return [
                Gpu(uuid, name, int(_number(driver)), _number(capability), int(_number(free)))
                for uuid, name, driver, free, capability in (x for x in lines if len(x) == 5)
            ]
    words = " ".join(output.split())[:300]
    raise NoGpuError(f"no GPU: nvidia-smi says: {words}")


def _number(text: str) -> float:
    """0 for `[N/A]` and the like."""
    found = re.match(r"\d+(\.\d+)?", text)
    return float(found[0]) if found else 0


def choose_build(release: str, builds: list[str], gpus: list[Gpu]) -> str:
    """The first of a release's CUDA builds that suits the driver and every card."""

    def suits(needs: _Needs, gpu: Gpu) -> bool:
        card = not gpu.capability or needs.oldest_card <= gpu.capability <= needs.newest_card
        return card and gpu.driver >= needs.driver

    for build in builds:
        if all(suits(_BUILDS[build], gpu) for gpu in gpus):
            return build
    cards = ", ".join(dict.fromkeys(f"{g.name} (compute capability {g.capability})" for g in gpus))
    offers = "; ".join(
        "{} needs driver {} and {} to {}".format(build, *_BUILDS[build]) for build in builds
    )
    raise InstallError(
        f"Paddle {release} has no CUDA build for {cards} with driver {gpus[0].driver}: {offers}."
        " To try one anyway, set PADDLEGRID_CUDA"
    )


def unusable_gpu(output: str, built_for: str) -> str:
    """Says why `parity/sandbox/gpu_check.py` failed, from all that it printed."""
    names = dict.fromkeys(first or second for first, second in _UNLOADED.findall(output))
    absent = ", ".join(
        f"{name} ({_LIBRARIES.get(name.partition('.')[0], 'a part of CUDA')})" for name in names
    )
    cause = f"{absent} cannot be loaded from LD_LIBRARY_PATH" if absent else "see its own words"
    lines = dict.fromkeys(filter(None, map(str.strip, output.splitlines())))
    words = "".join(f"\n  {line[:400]}" for line in list(lines)[:20])
    wheel = f" The wheel was built for {built_for}." if built_for else ""
    return f"Paddle cannot use the GPU: {cause}.{wheel}{words}"
