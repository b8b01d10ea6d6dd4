"""Single rows of the bundled suite, which need no idle machine."""

from paddlegrid.system.bundle import SUITE


def test_is_integer_of_uint8_is_wrong_on_the_first_pir(run, command):
    words = [
        "--paddle",
        "2.6.2",
        "--paddle",
        "3.3.1",
        "--ir",
        "pir",
        "--mode",
        "ast",
        "--workers",
        0,
    ]
    ran = run("run", *words, "--", "-k", "test_is_integer[uint8]")
    assert list(ran.statuses().values()) == ["mismatch", "pass"]
    assert command("repro", "test_is_integer", "--in", ran.out)[0] == 0


def test_a_script_keeps_what_is_registered_with_a_dispatcher(run, command):
    name = "test_single_dispatch_on_a_tensor"
    ran = run("run", "--mode", "ast", "--workers", 0, "--", "-k", name)
    assert command("repro", name, "--in", ran.out)[0] == 0


def test_static_gradients_are_taken_on_the_first_pir(run):
    words = ["--paddle", "2.6.2", "--ir", "pir", "--mode", "static", "--workers", 0]
    ran = run("run", *words, "--", "-k", "test_gradient_adds_up_over_many_uses")
    assert list(ran.statuses().values()) == ["pass"]


def test_openmp_survives_a_fork_in_which_a_graph_uses_it_first(run):
    # The second file makes the run long enough for the worker to warm up.
    files = [SUITE / "test_seeded_contexts.py", SUITE / "test_zero_dim.py"]
    ran = run("run", *files, "--paddle", "2.6.2", "--ir", "pt", "--mode", "static", "--workers", 0)
    assert [s for (row, _), s in ran.statuses().items() if "OneSeed" in row] == ["pass"] * 3
