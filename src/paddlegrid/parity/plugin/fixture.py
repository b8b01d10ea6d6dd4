"""The value of the `parity` fixture."""

import pytest

from paddlegrid.parity.comparer import Parity
from paddlegrid.parity.compat.settings import device_in_use
from paddlegrid.parity.in_process import ParityInEveryMode, cell_trials
from paddlegrid.parity.plugin.items import lacks_gpu, marked_modes
from paddlegrid.schema.modes import Mode, default_modes


def parity_for(item: pytest.Item) -> Parity | ParityInEveryMode:
    if cell_trials:
        return Parity(cell_trials[-1])
    device, marked = device_in_use(), marked_modes(item)
    if lacks_gpu(item, device):
        pytest.skip("needs a GPU")
    modes = [mode for mode in default_modes(device) if mode in marked and mode is not Mode.EAGER]
    if not modes:
        pytest.skip("it names none of the modes that run by default")
    return ParityInEveryMode(modes)
