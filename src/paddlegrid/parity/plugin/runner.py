"""Runs collected tests in a sandbox's child, each as if its file alone had been imported."""

import sys
from contextlib import suppress

import pluggy
import pytest

from paddlegrid.parity.engine.state import StateSnapshot
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.plugin.cell import run_test
from paddlegrid.parity.plugin.files import FILES
from paddlegrid.parity.plugin.imports import own_files
from paddlegrid.parity.plugin.items import row_of
from paddlegrid.parity.sandbox.reset import Patch, Settings, apply_patches
from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.schema.cases import AnyCase, CollectedTest
from paddlegrid.schema.events import Imported, RunCase
from paddlegrid.schema.job import current_job


class ItemRunner(CaseRunner):
    def __init__(self, session: pytest.Session, protocol: pluggy.HookCaller) -> None:
        super().__init__(current_job().ir)
        self._config, self._protocol = session.config, protocol
        self._items = {row_of(item): item for item in session.items}
        self._state: StateSnapshot | None = None
        now, files = Settings(), self._config.stash[FILES]
        #: The files that need no other settings than those with which a new child starts.
        self._plain_files = {file for file, (their, _) in files.imports.items() if their == now}

    def run(self, trial: Trial, case: AnyCase) -> None:
        loaded = len(sys.modules)
        if isinstance(case, CollectedTest):
            run_test(self._items[case.row], trial, self._protocol, case)
        else:
            super().run(trial, case)
        if files := own_files(after=loaded):
            trial.tell(Imported(files))

    def reset(self, request: RunCase) -> None:
        files, isolation = self._config.stash[FILES], current_job().isolation
        item = self._items[request.case.row] if isinstance(request.case, CollectedTest) else None
        settings, patches = files.settings, list[Patch]()
        if isolation != "none":
            if item:
                settings, patches = files.imports.get(item.path, (settings, patches))
            if self._state is None:
                self._go_quiet()
            else:
                self._state.restore()
            if request.case != self._last:
                parameters = getattr(getattr(item, "callspec", None), "params", None)
                reached = (getattr(item, name, None) for name in ("function", "cls"))
                self._state = StateSnapshot(None, *reached, parameters)
            # A fork goes with its row, so only a process that lives on is searched for patches.
            if isolation == "spawn":
                files.functions.unpatch()
            with suppress(AttributeError):  # The patch deleted a name, in an earlier mode.
                apply_patches(patches)
            self.forget()
            if self._last is None and item and item.path in self._plain_files:
                return
        # Even a suite with no isolation needs a fixture that switches static mode off again.
        settings.restore()

    def leave(self) -> None:
        """With no isolation, this is the plain xdist that the benchmark compares with."""

    def _go_quiet(self) -> None:
        """Subtests and warnings go straight to xdist, and a fork must not use its channel."""
        plugins = self._config.pluginmanager
        for plugin in plugins.get_plugins():
            if type(plugin).__name__ == "WorkerInteractor":
                plugins.unregister(plugin)
