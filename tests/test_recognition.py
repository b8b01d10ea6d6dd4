"""Which cause `check` names for the evidence of a fault. No Paddle runs here."""

import ast
from dataclasses import replace

import pytest

from paddlegrid.causes.catalogue import catalogue, entry_of
from paddlegrid.causes.evidence import Evidence
from paddlegrid.causes.examples import rewrite_of
from paddlegrid.causes.recognition import MOST_RELATED, recognise
from paddlegrid.grid.known.reach import bundled_reach
from paddlegrid.schema.modes import Mode, modes_named
from paddlegrid.schema.results import Aspect, Failure, Kind, Stage, Status

OLD, NEW = ("2.6.2", "legacy"), ("3.3.1", "pir")
EXPORTS = "saved,predictor,onednn"
EVERY_MODE = f"ast,sot,{EXPORTS}"
WRONG_VALUE = Failure(Status.MISMATCH, Stage.RUN, Kind.VALUE, aspect=Aspect.RESULT)
HANG = Failure(Status.TIMEOUT, Stage.SAVE, Kind.TIMEOUT)
INPLACE_FLAG = ("FLAGS_pir_apply_inplace_pass",)


def raised(error):
    return Failure(Status.ERROR, Stage.RUN, Kind.RAISED, error=error)


def fault(code, modes, environments=(OLD, NEW), failure=WRONG_VALUE, **more):
    """It fails in these modes and environments, and passes in the other default ones."""
    failing = {(*where, mode) for where in environments for mode in modes_named([modes])}
    ran = {(*where, mode) for where in (OLD, NEW) for mode in modes_named([EVERY_MODE])}
    return Evidence([failure], failing, ran - failing, code, **more)


def cause_of(evidence):
    entry = recognise(evidence, bundled_reach).entry
    return entry and entry.id


DECONVOLUTION = fault(
    "return self.norm(self.up(x))\n"
    "up = paddle.nn.Conv2DTranspose(4, 4, 2, stride=2, groups=2, bias_attr=False)\n"
    "norm = paddle.nn.BatchNorm2D(4)",
    "onednn",
    [NEW],
    passes=("conv2d_transpose_bn_fuse_pass",),
)
CONV_THEN = "return self.fc(self.conv(x))\nconv = paddle.nn.Conv2D(3, 4, 3)\nfc = paddle.nn."
BROADCAST = raised("ValueError: Broadcast dimension mismatch. Operands could not be broadcast")
IN_PLACE = fault("            y.add_(bias)", EVERY_MODE)
KNOWN_FAULTS = [
    ("grouped-deconv-bn", DECONVOLUTION),
    ("grouped-deconv-bn", replace(DECONVOLUTION, code="Conv2DTranspose, BatchNorm2D")),
    ("grouped-deconv-bn", replace(DECONVOLUTION, code="", operators=("pd_op.conv2d_transpose",))),
    (
        "onednn-matmul-misreads-conv",
        fault(f"{CONV_THEN}Linear(4, 2, bias_attr=False)", "onednn", [NEW]),
    ),
    (
        "onednn-matmul-misreads-conv",
        fault(
            "return self.fc(self.conv(x))\nConv2D Linear",
            "onednn",
            [NEW],
            passes=("onednn_placement_pass",),
        ),
    ),
    (
        "onednn-misplaces-nhwc-bias",
        fault("paddle.nn.Conv2D(3, 5, 3, data_format='NHWC')", "onednn", failure=BROADCAST),
    ),
    (
        "onednn-misplaces-nhwc-bias",
        fault(
            "Conv2D\nGELU",
            "onednn",
            failure=BROADCAST,
            passes=("elementwise_act_onednn_fuse_pass",),
        ),
    ),
    (
        "sum-overwrites-returned-tensor",
        fault("return h, (h + y).unsqueeze(0)", "ast,sot", [NEW], passes=INPLACE_FLAG),
    ),
    (
        "detach-result-overwrites-source",
        fault("boxes.detach() * strides + 1", "sot", [("2.6.2", "pt"), NEW], passes=INPLACE_FLAG),
    ),
    ("inplace-api-changes-nothing", IN_PLACE),
    (
        "inplace-api-changes-nothing",
        replace(fault("y.add_(bias)", "ast,sot-default,onnx", [("3.4.0", "pir")]), passing=set()),
    ),
    (
        "ast-skips-unbound-method",
        fault(
            "return self.project(tokens.reshape([batch * length, width]))",
            EXPORTS,
            failure=raised(
                "AssertionError: Each dimension value of 'shape' in reshape must not be negative "
                "except one unknown dimension. But received shape[0] = -5."
            ),
        ),
    ),
    (
        "comprehension-over-tensor-range-hangs",
        fault("paddle.to_tensor(list(range(tokens.shape[1])))", EXPORTS, failure=HANG),
    ),
    (
        "area-resize-refuses-tensor-size",
        replace(
            fault(
                'F.interpolate(image, size=paddle.shape(image)[2:] // 2, mode="area")',
                EVERY_MODE,
                [OLD],
                raised("TypeError: object of type 'Variable' has no len()"),
            ),
            passing={(*NEW, Mode.SOT)},
        ),
    ),
    (
        "inner-grad-lacks-second-derivative",
        fault(
            "return paddle.grad(logdet, matrix)[0]",
            "ast,sot",
            failure=raised(
                "op 'pd_op.cholesky_grad' has no grad op, consider enable prim to decompose it."
            ),
        ),
    ),
    (
        "promotion-refuses-int-and-bool",
        fault(
            "return (scores > 0) * scores",
            "eager",
            [NEW],
            raised(
                "TypeError: (InvalidType) Type promotion only support calculations between "
                "floating-point numbers and between complex and real numbers."
            ),
            changes_eager=True,
        ),
    ),
    (
        "dtype-equals-no-vartype",
        fault("if x.dtype == core.VarDesc.VarType.FP32:", "eager", changes_eager=True),
    ),
    ("onnx-loses-leaky-relu-slope", fault("Linear, LeakyReLU", "onnx", [NEW])),
]


@pytest.mark.parametrize(("cause", "evidence"), KNOWN_FAULTS)
def test_a_known_fault_is_named(cause, evidence):
    assert cause_of(evidence) == cause


@pytest.mark.parametrize(
    "line",
    [
        "x = self.norm(self.conv(x))\nConv2D, BatchNorm2D",
        "scores = F.softmax(paddle.matmul(q, k, transpose_y=True), axis=-1)",
        "return x.reshape([batch, -1])",
        "total += self.fc(x)\nLinear",
        "out[:, 0] = x.mean(1)",
        f"{'LONG' * 20} = x",
        "x = F.interpolate(x, scale_factor=2, mode='bilinear')",
        "return self.up(x).detach()\nup = paddle.nn.Conv2DTranspose(4, 4, 2, groups=2)",
        f"{CONV_THEN}Linear(4, 2)",
        "",
    ],
)
def test_an_unknown_fault_at_an_ordinary_line_is_not_named(line):
    for modes in (EVERY_MODE, f"ast,{EXPORTS}", EXPORTS, "ast", "sot", "onednn"):
        for environments in ([OLD], [NEW], [OLD, NEW]):
            found = recognise(fault(f"{line}\nx = x * 1.5", modes, environments), bundled_reach)
            assert found.entry is None, (modes, environments)
            assert len(found.related) <= MOST_RELATED


@pytest.mark.parametrize(
    ("cause", "evidence"),
    [
        ("grouped-deconv-bn", replace(DECONVOLUTION, passes=())),
        ("grouped-deconv-bn", replace(DECONVOLUTION, passes=("conv2d_bias_fuse_pass",))),
        ("grouped-deconv-bn", replace(DECONVOLUTION, code="")),
        ("inplace-api-changes-nothing", fault("y.add_(bias)", "sot")),
        ("inplace-api-changes-nothing", replace(IN_PLACE, code="y = f(y)\n" * 40 + IN_PLACE.code)),
    ],
)
def test_half_of_the_evidence_makes_a_cause_only_related(cause, evidence):
    found = recognise(evidence, bundled_reach)
    assert found.entry is None
    assert entry_of(cause) in found.related


@pytest.mark.parametrize(
    "evidence",
    [
        replace(DECONVOLUTION, failing={(*OLD, Mode.ONEDNN)}, passing=set()),
        replace(DECONVOLUTION, failing={(*NEW, Mode.SAVED), (*NEW, Mode.ONEDNN)}, passing=set()),
        replace(DECONVOLUTION, failures=[HANG]),
        replace(IN_PLACE, failures=[raised("KeyError: 'boxes'")]),
        replace(IN_PLACE, changes_eager=True),
    ],
)
def test_another_release_mode_or_kind_of_failure_rules_a_cause_out(evidence):
    found = recognise(evidence, bundled_reach)
    assert (found.entry, found.related) == (None, [])


def test_a_rewrite_is_the_subject_of_the_way_round_alone():
    assert rewrite_of(entry_of("detach-result-overwrites-source")) == (
        "def detached_after_scaling(x):\n    return (x * 8).detach()"
    )
    assert rewrite_of(entry_of("grouped-deconv-bn")) == ""
    rewrites = [text for entry in catalogue() if (text := rewrite_of(entry))]
    assert len(rewrites) > 200
    for text in rewrites:
        assert all(not statement.name.startswith("test_") for statement in ast.parse(text).body)


def test_a_warning_before_a_crash_does_not_hide_its_cause():
    output = (
        "In static mode, trunc_() is the same as trunc() and does not perform inplace operation.\n"
        "[ERROR] Due to the unsupported operators, the conversion is aborted."
    )
    crash = Failure(Status.CRASH, Stage.LOAD, Kind.SIGNAL, output=output)
    evidence = Evidence([crash], {(*NEW, Mode.ONNX)}, set(), "v1 = x1.clone().trunc_()")
    assert cause_of(evidence) == "onnx-lacks-converter"
