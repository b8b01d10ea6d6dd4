"""Latency and memory: the statistics on given samples, and the measuring on real Paddle."""

import math
import random
import subprocess
import time
from pathlib import Path

import pytest

from paddlegrid.app.costs import Limits, costs_of, sentences
from paddlegrid.app.lab import Laboratory
from paddlegrid.app.measuring import measure
from paddlegrid.app.peers import Exchange
from paddlegrid.matrix.environments import environment
from paddlegrid.matrix.request import Request
from paddlegrid.schema.cases import Adjustment, Check, ModelCase, Target
from paddlegrid.schema.errors import UsageError
from paddlegrid.schema.measures import (
    LEAST_ROUNDS,
    MIB,
    Measure,
    Memory,
    format_bytes,
    format_seconds,
    lower_bound,
)
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.workloads import Place, Workload

MODELS = Path(__file__).with_name("planted") / "measured.py"
NAMES = {"old": "2.6.2", "new": "3.3.1"}
CASE = ModelCase(Target("net.py:build"), Check.INFERENCE)
OLD, NEW = (Workload(CASE, Place(name, Mode.ONEDNN)) for name in NAMES)
STEADY = (0.004,) * 21


def judged(before, after, **limits):
    costs = costs_of({NEW: after, OLD: before}, list(NAMES), Limits(**limits))
    return sentences(costs, NAMES, Limits(**limits)), costs.failed


def timed(*factors, seconds=0.004):
    return Measure(tuple(seconds * factor for factor in factors))


def holding(*mib):
    return Measure(STEADY, Memory(tuple(n if n is None else n * MIB for n in mib), varied=True))


def test_the_bound_is_that_of_the_sign_test():
    assert [lower_bound(range(1, n + 1)) for n in (0, 6, 7, 11, 21)] == [0, 0, 1, 2, 5]


def test_a_slowdown_is_a_note_and_fails_only_past_the_limit():
    note = (
        "On 3.3.1, the Predictor with oneDNN takes 1.6 times as long as on 2.6.2:"
        " 6.4 ms against 4.0 ms, with one CPU thread."
    )
    before, after = Measure(STEADY), timed(*[1.6] * 19, 0.5, 9)
    assert judged(before, after) == judged(before, after, slowdown=2) == ([note], False)
    (line,), failed = judged(before, after, slowdown=1.5)
    assert failed
    assert line.endswith("That is past --max-slowdown 1.5.")
    assert judged(after, before, slowdown=1.5) == ([], False)


def test_a_drifting_machine_neither_makes_nor_hides_a_slowdown():
    draw = random.Random(0)
    for _ in range(200):
        load = [draw.uniform(1, 5) for _ in range(21)]

        def side(factor, load=load):
            return timed(*(factor * busy * draw.lognormvariate(0, 0.1) for busy in load))

        assert not judged(side(1), side(1))[0]
        assert judged(side(1), side(1.6))[0]


def test_a_small_change_is_no_note_but_a_limit_still_holds():
    assert judged(Measure(STEADY), timed(*[1.1] * 21)) == ([], False)
    before, after = (timed(*[factor] * 21, seconds=2e-5) for factor in (1, 2))
    assert judged(before, after) == ([], False)
    assert judged(before, after, slowdown=1.5)[1]


@pytest.mark.parametrize(
    ("after", "limits", "reason"),
    [
        (Measure(problem="killed by SIGSEGV"), {"slowdown": 2}, "on 3.3.1: killed by SIGSEGV."),
        (timed(1, 1, 1), {"slowdown": 2}, "only 3 of 7 rounds"),
        (timed(*[3] * 12, *[1] * 9), {"slowdown": 2}, "the rounds disagree"),
        (Measure(STEADY, problem="no time"), {"growth": 100}, "on 3.3.1: no time."),
        (holding(10, 10, None, *[900] * 7), {"growth": 100}, "only 2 of the 6 sizes"),
    ],
)
def test_a_limit_that_cannot_be_checked_does_not_pass(after, limits, reason):
    before = holding(*[10] * 10)
    (line,), failed = judged(before, after, **limits)
    assert failed
    assert "could not be checked" in line
    assert reason in line
    assert judged(before, after) == ([], False)


def test_a_few_sizes_will_do_if_the_model_has_no_more():
    complete = Measure(STEADY, Memory((MIB, None, MIB), varied=True, is_complete=True))
    assert judged(complete, complete, growth=100) == ([], False)


def test_a_limit_needs_a_mode_on_two_releases():
    assert costs_of({OLD: Measure(STEADY)}, list(NAMES), Limits(slowdown=2)).failed


def test_a_growth_is_a_note_and_fails_only_past_the_limit():
    before, after = holding(None, *[40] * 8), holding(None, *range(60, 220, 20), 5000)
    note = (
        "On 3.3.1, the Predictor with oneDNN holds 160 MiB more than on 2.6.2:"
        " 200 MiB against 40 MiB, after 8 input sizes."
    )
    assert judged(before, after) == judged(before, after, growth=200) == ([note], False)
    assert judged(before, after, growth=100)[1]
    assert judged(holding(4), holding(24)) == judged(holding(900), holding(990)) == ([], False)


@pytest.mark.parametrize(
    ("limits", "releases", "measuring", "words"),
    [
        *((Limits(slowdown=n), 2, True, "a factor") for n in (0, 1, -2, math.nan, math.inf)),
        *((Limits(growth=n), 2, True, "at least 32 MiB") for n in (0, 1.5, math.nan, math.inf)),
        (Limits(slowdown=2), 1, True, "give --paddle twice"),
        (Limits(growth=100), 2, False, "--no-measure"),
    ],
)
def test_a_limit_that_means_nothing_is_refused(limits, releases, measuring, words):
    with pytest.raises(UsageError, match=words):
        limits.validate(releases=releases, measuring=measuring)


def test_figures_have_two_digits():
    seconds = (5.2e-5, 0.00412, 0.00999, 0.0171, 0.174, 0.999, 12.3)
    assert ", ".join(map(format_seconds, seconds)) == (
        "0.052 ms, 4.1 ms, 10 ms, 17 ms, 170 ms, 1.0 s, 12 s"
    )
    assert [format_bytes(n * MIB) for n in (-2, 48, 1536)] == ["0 MiB", "48 MiB", "1.5 GiB"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, release = tmp_path_factory.mktemp("measuring"), environment("3.3.1")
    target = Target(f"{MODELS}:Tagger")
    request = Request(release.id, release, "", cwd=folder, peers=(release,), target=target)
    with Laboratory([request], Exchange(folder)) as lab:
        yield lab


def workload(lab, name, mode, check=Check.INFERENCE, **adjustment):
    case = ModelCase(Target(f"{MODELS}:{name}", train=check is Check.TRAINING), check)
    return Workload(case, Place(next(iter(lab.requests)), mode), Adjustment(**adjustment))


def test_each_workload_is_measured_or_says_why_not(lab):
    sound = [
        workload(lab, "Tagger", Mode.SAVED),
        workload(lab, "Tagger", Mode.ONEDNN, call=2),
        workload(lab, "Tagger", Mode.SOT, Check.TRAINING),
    ]
    dying = workload(lab, "Dying", Mode.EAGER)
    flagged = workload(lab, "Tagger", Mode.AST, flags=(("FLAGS_absent", True),))
    measures = measure(lab, [dying, flagged, *sound], memory=False, seconds=math.inf)
    for one in map(measures.get, sound):
        assert not one.problem
        assert len(one.samples) >= LEAST_ROUNDS
    assert measures[dying] == Measure(problem="killed by SIGKILL as it was measured")
    assert measures[flagged] == Measure(problem="this release has no FLAGS_absent")


def test_memory_is_read_after_new_sizes_that_keep_the_inputs_in_step(lab):
    leaking, fixed = (
        workload(lab, "Leaking", Mode.EAGER),
        workload(lab, "Tagger", Mode.PREDICTOR, call=1),
    )
    measures = measure(lab, [leaking, fixed], memory=True, seconds=math.inf)
    lines = (lab.scratch / "calls.txt").read_text().splitlines()
    assert set(lines) == {f"2 {n} 2 {n}" for n in range(8, 305, 8)}
    memory = measures[leaking].memory
    assert (memory.varied, len(memory.readings), len(memory.accepted)) == (True, 36, 6)
    # The two given calls and six new sizes have each kept 4 MiB.
    assert 32 * MIB <= measures[leaking].held < 48 * MIB
    assert (measures[fixed].memory.varied, measures[fixed].problem) == (False, "")


def test_a_given_export_and_training_get_their_own_inputs(lab):
    place, glue = next(iter(lab.requests)), MODELS.with_name("glue.py")
    venv, script = lab.setup(place).venv, f"import glue; glue.export({str(lab.scratch)!r})"
    variables = venv.variables(Mode.AST, lab.scratch)
    subprocess.run([venv.python, "-c", script], cwd=glue.parent, env=variables, check=True)
    target = Target(f"{glue}:loaded", train=True, export=str(lab.scratch / "named" / "model"))
    given = Workload(ModelCase(target, Check.EXPORT_AGREES), Place(place, Mode.PREDICTOR))
    training = Workload(ModelCase(target, Check.TRAINING), Place(place, Mode.EAGER))
    measures = measure(lab, [given, training], memory=True, seconds=math.inf)
    assert [one.problem for one in measures.values()] == ["", ""]
    # The calls have two batch sizes, and the training batches one.
    assert [one.memory.varied for one in measures.values()] == [True, False]
    assert None not in measures[given].memory.readings


def test_nothing_is_measured_after_the_deadline(lab, monkeypatch):
    monkeypatch.setattr(lab, "deadline", time.monotonic())
    late = workload(lab, "Tagger", Mode.EAGER)
    assert measure(lab, [late], memory=True) == {
        late: Measure(problem="there was no time to measure it")
    }
