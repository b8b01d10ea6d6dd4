"""How many tensor programs the fuzzer takes through the three export modes in a CPU-second.

    python -m benchmarks.fuzzing [PROGRAMS] [SEED]

Each program is generated, and then judged in `saved`, `predictor` and `onednn` in a fork of its
own. No mode is left out, and nothing is shrunk. The start of the environment is not counted.
"""

import secrets
import sys
from collections import Counter

import msgspec

from paddlegrid.app.fuzzing.environments import call_folder, laboratory
from paddlegrid.app.fuzzing.loop import cpu_seconds
from paddlegrid.diagnose.generated import case_of
from paddlegrid.matrix.environments import environment, releases
from paddlegrid.matrix.venvs import scratch_folder
from paddlegrid.schema.cases import Adjusted, Adjustment
from paddlegrid.schema.modes import Mode
from paddlegrid.schema.programs import Generate, GeneratedProgram
from paddlegrid.schema.workloads import Place

MODES = (Mode.SAVED, Mode.PREDICTOR, Mode.ONEDNN)


def main(count: int, seed: str) -> None:
    newest, statuses = environment(releases()[-1]), Counter()
    with scratch_folder() as scratch, laboratory([newest], MODES, scratch, timeout=5) as lab:
        calls, log = call_folder(lab.setup(newest.id).venv), Adjustment(pass_log=f"{scratch}/log")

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


if __name__ == "__main__":
    words = sys.argv[1:]
    main(int(words[0]) if words else 400, words[1] if words[1:] else str(secrets.randbelow(10**6)))
