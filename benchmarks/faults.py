"""Break the commands, and see whether the next run is clean: `python -m benchmarks.faults`.

A trial is clean if the next run writes the bytes of an undisturbed one, no earlier file is lost or
left half-written, and no scratch file remains. It needs Linux or macOS; the full disk is a tmpfs,
which needs root or `unshare --user --map-root-user --mount`.
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from analysis.cache.keys import SETTLED_AFTER_S, code_version
from analysis.files import SPARE_BYTES
from app import cli
from benchmarks.fault_inputs import COMMANDS, publish, write_editable, write_inputs
from tests.fetch.host import hosting

LITTER = ("*.unfinished", ".*writing-*", "*.part", ".ecotone-partial/*.npy")
REFUSED = 2  # a child's status if the command ended in one sentence

Files = dict[str, bytes]


class Unclean(Exception):
    """What a trial found."""


@dataclass
class Bench:
    """One command, run in `work`, which holds its cache and whatever it writes."""

    command: str
    inputs: Path
    work: Path

    def __post_init__(self) -> None:
        self._log, self._modules = self.work.with_name("log"), self.work.with_name("modules")
        self.reset()
        self.run()
        for name in json.loads(self._modules.read_text()):  # so that no child imports again
            with suppress(ImportError):
                import_module(name)
            if name.startswith("analysis."):
                code_version(name)
        self.reset()
        self.cpu_s, self.clean = self.run(), self.results()
        self.size_bytes = sum(path.stat().st_blocks * 512 for path in self.work.rglob("*"))

    def reset(self) -> None:
        self.work.mkdir(exist_ok=True)
        for path in self.work.iterdir():
            shutil.rmtree(path)

    def start(self, out: str = "out") -> int:
        """Fork the command, and return its process number."""
        sys.stdout.flush()
        if child := os.fork():
            return child
        status = 1
        try:
            for stream in (1, 2):
                os.dup2(os.open(self._log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
            os.chdir(self.inputs)
            os.environ |= {"ECOTONE_CACHE": str(self.work / "cache")}
            sys.argv[1:] = [word.format(out=self.work / out) for word in self.command.split()]
            cli.main()
        except SystemExit as ending:
            print(ending.code or "", flush=True)
            status = REFUSED if ending.code else 0
            self._modules.write_text(json.dumps([*sys.modules]))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)

    def wait(self, child: int, *allowed: int) -> float:
        """Returns the CPU seconds that it took, and notes its `status`."""
        _, code, usage = os.wait4(child, 0)
        self.status = os.waitstatus_to_exitcode(code)
        if self.status not in (0, *allowed):
            raise Unclean(f"status {self.status}: {self._log.read_text().strip()[-600:]}")
        return usage.ru_utime + usage.ru_stime

    def run(self, *allowed: int) -> float:
        self._log.unlink(missing_ok=True)
        return self.wait(self.start(), *allowed)

    def results(self, out: str = "out") -> Files:
        files = visible_files(self.work / out)
        if "run.json" in files:
            files["run.json"] = str(json.loads(files["run.json"]) | {"created": 0}).encode()
        return files

    def expect(self, wanted: Files, out: str = "out") -> None:
        found = self.results(out)
        if wrong := [name for name in found | wanted if found.get(name) != wanted.get(name)]:
            raise Unclean(f"differs: {', '.join(wrong)}")

    def recover(self) -> None:
        """What is there must be whole, and the next run must finish and tidy it."""
        found = self.results()
        self.expect({name: self.clean.get(name, b"") for name in found})
        # A table of points is never written twice.
        self.run(*[REFUSED] * (found == self.clean and "--points" in self.command))
        self.expect(self.clean)
        if left := [path.name for pattern in LITTER for path in self.work.rglob(pattern)]:
            raise Unclean(f"litter: {', '.join(left)}")


def visible_files(folder: Path) -> Files:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if path.is_file() and "/." not in f"/{name}"
    }


def killed(bench: Bench, share: float) -> None:
    """Moments are counted in CPU time, so that they fall in the work on a busy machine too."""
    while True:
        bench.reset()
        child = psutil.Process(bench.start())
        while child.status() != "zombie" and sum(child.cpu_times()[:2]) < share * bench.cpu_s:
            time.sleep(0.002)
        child.kill()
        bench.wait(child.pid, -signal.SIGKILL)
        if bench.status:
            return bench.recover()
        share *= 0.95  # it was quicker this time


def full_disk(bench: Bench, share: float) -> None:
    """The disk fills once that share of the files is written. It is then enlarged."""
    size = f"size={4096 + int(share * (bench.size_bytes + SPARE_BYTES))}"
    subprocess.run(["mount", "-t", "tmpfs", "-o", size, "tmpfs", bench.work], check=True)
    try:
        bench.run(REFUSED)
        if not bench.status:
            bench.expect(bench.clean)
        subprocess.run(["mount", "-o", "remount,size=1g", bench.work], check=True)
        bench.recover()
    finally:
        subprocess.run(["umount", bench.work], check=True)


def truncated(bench: Bench, share: float) -> None:
    """One file in every entry of the cache is cut short."""
    bench.reset()
    bench.run()
    shutil.rmtree(bench.work / "out")
    for entry in bench.work.glob("cache/*/*/"):
        if files := sorted(path for path in entry.rglob("*") if path.is_file()):
            path = random.choice(files)
            os.truncate(path, int(share * path.stat().st_size))
    bench.recover()


def two_at_once(bench: Bench, share: float) -> None:
    """They share the cache, and downloads their folder too."""
    bench.reset()
    other = "out" if "--area" in bench.command else "other"
    first = bench.start()
    time.sleep(share * bench.cpu_s / 2)
    second = bench.start(other)
    for child in (first, second):
        bench.wait(child)
    bench.expect(bench.clean, other)
    bench.recover()


def edited(bench: Bench, share: float) -> None:
    """The inputs change in place, and keep their sizes and dates."""
    time.sleep(SETTLED_AFTER_S)  # or no checksum would be remembered
    bench.reset()
    bench.run()
    try:
        write_editable(bench.inputs, shift=1 + share)
        bench.run()
        after = bench.results()
        bench.reset()
        bench.run()
        bench.expect(after)
        if after == bench.clean:
            raise Unclean("the edit changed nothing")
    finally:
        write_editable(bench.inputs)


FAULTS: dict[str, tuple[Callable[[Bench, float], None], int]] = {
    "kill": (killed, 20),
    "full-disk": (full_disk, 8),
    "truncated": (truncated, 3),
    "two-at-once": (two_at_once, 3),
    "edited": (edited, 1),
}
OF_THE_CACHE = ("truncated", "edited")


def trials(bench: Bench, fault: str, count: int | None) -> Iterator[bool]:
    """Whether each was clean. They fall at random, one in each equal part of the run."""
    inflict, count = FAULTS[fault][0], count or FAULTS[fault][1]
    inputs = visible_files(bench.inputs)
    for number in range(count):
        share = (number + random.random()) / count
        try:
            inflict(bench, share)
            if visible_files(bench.inputs) != inputs:
                raise Unclean("an input has changed")
        except Unclean as finding:
            print(f"{bench.command}, {fault} at {share:.0%}: {finding}", file=sys.stderr)
            yield False
        else:
            yield True


def main(commands: list[str], faults: list[str], count: int | None, seed: int) -> bool:
    """Print how many trials were clean as a Markdown table, and return whether all were."""
    random.seed(seed)
    print("| Command |", " | ".join(faults), "|\n|---" + "|---" * len(faults) + "|")
    outcomes: list[bool] = []
    with TemporaryDirectory() as scratch, hosting() as host:
        write_inputs(inputs := Path(scratch, "inputs"))
        publish(host)
        for name in commands:
            bench, cells = Bench(COMMANDS[name], inputs, Path(scratch, "work")), []
            for fault in faults:
                applies = not (name.startswith("fetch") and fault in OF_THE_CACHE)
                outcomes += (clean := [*trials(bench, fault, count)] if applies else [])
                cells.append(f"{sum(clean)} of {len(clean)}" if applies else "–")
            print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
    return all(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=[*COMMANDS])
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=[*FAULTS])
    parser.add_argument("--count", type=int, help="of the trials of each fault")
    parser.add_argument("--seed", type=int, default=0)
    sys.exit(not main(**vars(parser.parse_args())))
