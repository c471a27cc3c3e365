"""Builds the fuzzers and runs them for a while, one after the other.

python tests/fuzz/campaign.py                     20 minutes for jpeg and multiscan, and 2 for each other
python tests/fuzz/campaign.py jpeg --minutes 60
python tests/fuzz/campaign.py --coverage          the lines of the parsers that the corpus reaches

Minutes are of CPU time, so a busy machine does no less. The corpus grows from run to run. An input that fails
is written to the build folder, and the exit status is then 1.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS, write_seeds

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SANITIZERS = "-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
# The scalar kernels are only the reference, and have the same source as the vector ones that are checked.
PLAIN_SCALAR = "-DFLAGS_scalar=-fno-sanitize=all"
COVERAGE = "-O0 -fprofile-instr-generate -fcoverage-mapping"
PARSERS = ["deflate", "fetch", "image", "jpeg", "png", "tar", "table", "pool"]
# Leak checking needs ptrace, which containers often forbid.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0", "UBSAN_OPTIONS": "print_stacktrace=1"} | os.environ


def build(folder, flags):
    settings = ["-DCMAKE_CXX_COMPILER=clang++", f"-DCMAKE_CXX_FLAGS={flags}", PLAIN_SCALAR]
    settings += ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"]
    subprocess.run(["cmake", "-S", HERE, "-B", folder, *settings], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", folder], check=True, stdout=subprocess.DEVNULL)
    return folder / "fuzz"


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fuzz(command, target, corpus, seconds, folder):
    """Whether it found nothing."""
    start, executions, log = cpu_seconds(), 0, folder / f"{target}.log"
    command = [*command, corpus, "-max_len=6000", "-timeout=60", "-print_final_stats=1"]
    command.append(f"-artifact_prefix={folder / target}-")
    # libFuzzer counts by the clock, so it is started again for as long as CPU time is left.
    while (left := seconds - (cpu_seconds() - start)) > 0:
        with log.open("w") as output:
            limit = f"-max_total_time={round(left) + 5}"
            failed = subprocess.run(
                [*command, limit], env=ENVIRONMENT, stdout=output, stderr=output
            ).returncode
        report = log.read_text(errors="replace")
        if failed:
            print(*(line for line in report.splitlines() if not re.match(r"#\d+\t", line)), sep="\n")
            return False
        executions += int(re.search(r"number_of_executed_units: (\d+)", report)[1])
    print(
        f"{target}: nothing found in {executions:,} executions and {cpu_seconds() - start:.0f} CPU seconds",
        flush=True,
    )
    return True


def report_coverage(targets, corpus, folder):
    program, profiles = build(folder, COVERAGE), [folder / f"{target}.profraw" for target in targets]
    for target, profile in zip(targets, profiles, strict=True):
        command = [program, f"--target={target}", "-runs=0", corpus / target]
        subprocess.run(
            command, env=ENVIRONMENT | {"LLVM_PROFILE_FILE": profile}, check=True, capture_output=True
        )
    subprocess.run(["llvm-profdata", "merge", *profiles, "-o", merged := folder / "all.profdata"], check=True)
    sources = [ROOT / "native" / name for name in PARSERS]
    columns = ["-show-region-summary=false", "-show-branch-summary=false"]
    subprocess.run(
        ["llvm-cov", "report", program, f"-instr-profile={merged}", *columns, *sources], check=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDS))
    parser.add_argument("--minutes", type=float, help="for each target")
    parser.add_argument("--build", type=Path, default=ROOT / "build/fuzz")
    parser.add_argument("--corpus", type=Path, default=ROOT / "build/fuzz/corpus")
    parser.add_argument("--coverage", action="store_true", help="report on the corpus, and fuzz nothing")
    arguments = parser.parse_args()
    targets, corpus = arguments.targets or list(SEEDS), arguments.corpus
    for target in targets:
        if target not in SEEDS:
            parser.error(f"no target is called {target}; choose from {', '.join(SEEDS)}")
        write_seeds(target, corpus / target)
    if arguments.coverage:
        report_coverage([t for t in targets if t != "tar_walk"], corpus, arguments.build / "coverage")
        return 0

    program, clean = build(arguments.build / "sanitized", SANITIZERS), True
    for target in targets:
        command = (
            [sys.executable, HERE / "tar_walk.py"]
            if target == "tar_walk"
            else [program, f"--target={target}"]
        )
        minutes = arguments.minutes or (20 if target in ("jpeg", "multiscan") else 2)
        clean &= fuzz(command, target, corpus / target, 60 * minutes, arguments.build)
    return int(not clean)


if __name__ == "__main__":
    sys.exit(main())
