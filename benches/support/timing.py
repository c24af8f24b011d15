"""Times a whole process, for the benchmarks that are scripts."""
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

RELEASE_BINARY = Path(__file__).parent.parent.parent / "target/release/secateur"


class Run(NamedTuple):
    milliseconds: float
    peak_mib: float
    """It cannot read lower than the memory of the script that started the process."""
    output_digest: str

    def __str__(self) -> str:
        return f"{self.milliseconds:8.1f} ms {self.peak_mib:4.0f} MiB"


def measure(command: Sequence[str | Path]) -> Run | None:
    """None if the command fails."""
    start, digest = time.perf_counter(), hashlib.sha1()
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert child.stdout is not None
    while chunk := os.read(child.stdout.fileno(), 1 << 16):
        digest.update(chunk)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - start
    child.stdout.close()
    units_per_mib = 1 << (20 if sys.platform == "darwin" else 10)
    return None if child.returncode else Run(elapsed * 1000, usage.ru_maxrss / units_per_mib, digest.hexdigest())


def best(runs: Sequence[Run | None]) -> Run | None:
    """The shortest time with the highest peak, or None if any run failed."""
    done = [run for run in runs if run]
    if len(done) < len(runs):
        return None
    return min(done)._replace(peak_mib=max(run.peak_mib for run in done))
