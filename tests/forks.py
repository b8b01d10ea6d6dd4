"""Runs scripts in forks of one process, since importing Paddle takes longer than any of them.

    python forks.py SCRIPT...

Each script's output goes to `SCRIPT.log`. Prints their exit codes as JSON.
"""

import json
import os
import sys
import traceback
import types
from pathlib import Path


def run(file):
    log = os.open(f"{file}.log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = file
    try:
        exec(compile(Path(file).read_bytes(), file, "exec"), vars(main))
    except SystemExit as ending:
        return ending.code or 0
    except BaseException as error:
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
        return 1
    return 0


if __name__ == "__main__":
    os.environ["KMP_INIT_AT_FORK"] = "FALSE"
    import paddle  # noqa: F401

    codes = []
    for file in sys.argv[1:]:
        if not (child := os.fork()):
            os._exit(run(file))
        codes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    print(json.dumps(codes))
