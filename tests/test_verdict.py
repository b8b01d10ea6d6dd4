"""The words of `paddlegrid check`, for given cells."""

from dataclasses import replace

from paddlegrid.causes.recognition import Recognition
from paddlegrid.grid.render.check.findings import paragraph
from paddlegrid.grid.render.check.table import table
from paddlegrid.grid.render.check.verdict import verdict
from paddlegrid.schema.cases import Check, ModelCase, Target
from paddlegrid.schema.findings import Finding, Observation, Where
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.results import Aspect, Failure, Frame, Kind, Stage, Status


def cell(release, mode, status="pass", check=Check.INFERENCE, **fields):
    status, kind = Status(status), Kind.UNJUDGED if status == "inconclusive" else Kind.VALUE
    failures = (Failure(status, Stage.RUN, kind, "it differs", Aspect.RESULT),) * status.failed
    case = ModelCase(Target("net.py:build"), check)
    names = (f"cpu-{release}", release, release, release)
    return Observation(case, *names, "pir", Mode(mode), status, failures, **fields)


def title(failing, *others):
    text = paragraph(Finding([*failing]), Recognition(None, []), [*others, *failing], print)
    return text.partition("\n")[0]


def test_one_inconclusive_cell_leaves_the_verdict_on_the_others():
    unjudged = cell("3.3.1", "ast", "inconclusive", Check.TRAINING)
    assert list(verdict([cell("3.3.1", "ast"), unjudged])) == [
        "This model is right on 3.3.1, as far as it could be judged.",
        "Nothing can be said of 3.3.1: AST in training.",
    ]
    assert next(verdict([unjudged])) == "No verdict."


def test_an_accepted_failure_is_never_called_right():
    cells = [cell("3.3.1", "ast", "mismatch", is_known=True), cell("3.3.1", "sot")]
    assert list(verdict(cells)) == ["Nothing fails but the model's known failures."]
    assert table(cells, lambda cell: None)[1].split() == ["3.3.1", "ok", "wrong,", "known", "ok"]


def test_a_fault_is_new_only_if_an_earlier_release_is_right_in_that_mode():
    new, old = cell("3.3.1", "ast", "mismatch"), cell("2.6.2", "ast", "mismatch")
    assert title([new], cell("2.6.2", "ast")).endswith("New: 2.6.2 is right.")
    assert title([new, old]).endswith("Not new.")
    assert title([new], old).endswith("It fails there on 2.6.2 too.")
    assert title([old], cell("3.3.1", "ast")).endswith("AST. 3.3.1 is right.")
    elsewhere = [cell("2.6.2", "ast", "crash"), cell("2.6.2", "sot")]
    assert title([new], *elsewhere).endswith("It may be new: 2.6.2 gives no answer there.")
    assert not any("Upgrading" in line for line in verdict([*elsewhere, new]))


def test_an_error_in_eager_is_new_only_if_eager_ran_on_an_earlier_release():
    def failing(release, stage, kind):
        failure = Failure(Status.INCONCLUSIVE, stage, kind, "it fails")
        return replace(cell(release, "ast", "inconclusive"), failures=(failure,))

    def blames_the_upgrade(*older):
        lines = verdict([*older, failing("3.3.1", Stage.EAGER, Kind.RAISED)])
        return any("Upgrading" in line for line in lines)

    assert blames_the_upgrade(cell("2.6.2", "ast"))
    assert blames_the_upgrade(cell("2.6.2", "ast", "mismatch"))
    raises = failing("2.6.2", Stage.EAGER, Kind.RAISED)
    assert not blames_the_upgrade(raises, cell("2.6.2", "cinn", "unsupported"))
    assert not blames_the_upgrade(failing("2.6.2", Stage.EAGER, Kind.SIGNAL))
    assert not blames_the_upgrade(failing("2.6.2", Stage.TEST, Kind.RAISED))


def test_a_users_line_cannot_steer_the_terminal(tmp_path):
    (file := tmp_path / "net.py").write_text("x = '\x1b[2J'\n")
    failing = cell("3.3.1", "ast", "mismatch")
    finding = Finding([failing], Where((Frame(str(file), 1, "f"),), "a\nb"))
    text = paragraph(finding, Recognition(None, []), [failing], print)
    assert "net.py:1  x = '\\x1b[2J'    in a\\nb" in text
    assert "cause   not in the catalogue" in text
