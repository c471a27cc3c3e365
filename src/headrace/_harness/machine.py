"""The facts about this machine that a reader needs in order to judge a number."""

import math
import os
import platform
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from headrace._harness import linux
from headrace._machine import usable_cores
from headrace._results.run import Machine

# The load average would still show the previous run for a minute, so we look for ourselves.
_LOAD_SECONDS = 0.1
_INSTALLERS = {"pip", "setuptools", "uv", "wheel"}
_ALIKE_MEMORY = 0.1  # Machines of one model differ a little, by what their firmware and kernel reserve.


def this_machine() -> Machine:
    cpu, instruction_sets = linux.processor()
    cores = usable_cores()
    # Under a CPU quota, other programs' work on the cores beyond it takes nothing from the run.
    spare_cores = len(os.sched_getaffinity(0)) - cores
    return Machine(
        hostname=platform.node(),
        cpu=cpu or platform.machine(),
        architecture=platform.machine(),
        cores=cores,
        memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        system=f"{platform.system()} {platform.release()}",
        python=f"{platform.python_implementation()} {platform.python_version()}",
        instruction_sets=instruction_sets,
        gpus=linux.gpus(),
        governor=linux.governor(),
        load=round(max(0.0, linux.busy_cores(_LOAD_SECONDS) - spare_cores), 2),
    )


def difference(one: Machine, other: Machine) -> str | None:
    """What forbids pooling the trials of two machines, such as "cores 4, not 8"."""
    for fact in ("architecture", "cpu", "instruction_sets", "cores", "gpus", "python"):
        own, others = getattr(one, fact), getattr(other, fact)
        if own != others and None not in (own, others):
            return f"{fact.replace('_', ' ')} {_text(own)}, not {_text(others)}"
    if not math.isclose(one.memory, other.memory, rel_tol=_ALIKE_MEMORY):
        return f"memory {one.memory / 1e9:.1f} GB, not {other.memory / 1e9:.1f} GB"
    return None


def installed_packages() -> dict[str, str]:
    """Versions by normalised name, from the names of their records: parsing those would slow every run."""
    # In reverse, so that of two installed versions the one that is imported counts.
    records = (record for folder in reversed(sys.path) for record in Path(folder).glob("*-*.*-info"))
    named = (record.stem.split("-")[:2] for record in records)
    return {re.sub(r"[_.]+", "-", name).lower(): version for name, version in named}


def package_difference(own: Mapping[str, str], others: Mapping[str, str]) -> str | None:
    """Names a package that both have in different versions, such as "numpy 2.3.0, not 2.2.6"."""
    for name in sorted(own.keys() & others.keys() - _INSTALLERS):
        if own[name] != others[name]:
            return f"{name} {own[name]}, not {others[name]}"
    return None


def _text(fact: object) -> str:
    return (" + ".join(fact) or "none") if isinstance(fact, list) else str(fact)
