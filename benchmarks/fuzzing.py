"""How many tensor programs the fuzzer takes through the three export modes in a CPU-second.

Each program is generated, and then judged in `saved`, `predictor` and `onednn` in a fork of its
own. No mode is left out, and nothing is shrunk. The start of the environment is not counted.
"""

import secrets
from collections import Counter
from pathlib import Path

import msgspec

from paddlegrid.app.fuzzing.environments import call_folder, laboratory
from paddlegrid.app.fuzzing.loop import cpu_seconds
from paddlegrid.diagnose.generated import case_of
from paddlegrid.matrix.environments import environment, releases
from paddlegrid.schema.cases import Adjusted, Adjustment
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import Generate, GeneratedProgram
from paddlegrid.schema.workloads import Place

MODES = (Mode.SAVED, Mode.PREDICTOR, Mode.ONEDNN)
PROGRAMS = 200


def fuzzer(folder: Path) -> None:
    count, seed = PROGRAMS, secrets.randbelow(10**6)
    newest, statuses = environment(releases()[-1]), Counter()
    with laboratory([newest], MODES, folder, timeout=5) as lab:
        calls, log = call_folder(lab.setup(newest.id).venv), Adjustment(pass_log=f"{folder}/log")

        def batch(name):
            request = Generate("tensor", f"{seed}/{name}", 4, str(calls))
            answer = lab.run(request, Place(newest.id, Mode.EAGER), 60).answer
            programs = msgspec.convert(answer or [], list[GeneratedProgram])
            for case in (Adjusted(case_of(program.source), log) for program in programs):
                statuses.update(lab.run(case, Place(newest.id, mode)).status for mode in MODES)
            return len(programs)

        batch("start")
        statuses.clear()
        start, done = cpu_seconds(), sum(map(batch, range(count // 4)))
        rate = done / (cpu_seconds() - start)
    print(f"{rate:.1f} programs a CPU-second: {done} valid of {count}, seed {seed}")
    print("cells:", ", ".join(f"{number} {status}" for status, number in statuses.most_common()))
