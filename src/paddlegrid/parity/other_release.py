"""Eager here against eager in another release, which has left its results in a file."""

import math
from pathlib import Path

from paddlegrid.parity.backends.eager import Eager
from paddlegrid.parity.engine.judge import Judge, Reference
from paddlegrid.parity.engine.reference import eager_reference, require_usable
from paddlegrid.parity.engine.subject import Subject
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.trial import Trial
from paddlegrid.parity.engine.values import Array, leaves
from paddlegrid.parity.portable import fetch, store_results
from paddlegrid.parity.recording.literals import MOST_VALUES, values_of


def compare_with_release(trial: Trial, subject: Subject, file: Path) -> None:
    """If there is no file yet, this release is the reference, and writes it.

    Its answer then has the path, the dtype and the values of each small tensor of the first call.
    """
    with trial.comparing():
        if file.exists():
            theirs, noise = fetch(file)
            subject.reset()
            reference = Reference(theirs, lambda: [noise], name="the other release")
            judge = Judge(
                reference, Tolerance(loose=True, deep=True), trial.mode.spec.compares, "this"
            )
            trial.judge(judge, Eager(trial).run(subject, []))
            return
        reference = eager_reference(Eager(trial), subject, evaluating=False)
        require_usable(reference.outcomes, None, values=False)
        tensors = (one for one in leaves(reference.outcomes[0].result) if isinstance(one[1], Array))
        # A generated program has no large tensor, and no way to get smaller ones.
        most = math.inf if trial.is_generated else MOST_VALUES
        trial.update(answer=[(path, one.dtype, values_of(one.data, most)) for path, one in tensors])
        store_results(reference, file)
