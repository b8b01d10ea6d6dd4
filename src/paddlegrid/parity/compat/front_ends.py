"""What `to_static` can do in this wheel, and how it says what it did."""

import paddle


def why_no_cinn(device: str, ir: str) -> str:
    """Asked for CINN where it has none, `to_static` goes on without it and says nothing."""
    if not paddle.is_compiled_with_cinn():
        return "this wheel was built without CINN"
    return "" if (device, ir) == ("gpu", "pir") else "CINN needs a GPU and the IR pir"


def refuses_sot(error: str) -> bool:
    return "SOT is only supported when running in PIR mode" in error


def executor_named_in(log: str) -> str:
    """Each executor announces its first run, and nothing else tells `pt` from `legacy`."""
    found = [name for name in ("pir", "program") if f"{name}_interpreter.cc" in log]
    return "+".join(found)
