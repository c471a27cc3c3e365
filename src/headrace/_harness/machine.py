"""The facts about this machine that a reader needs in order to judge a number."""

import os
import platform

from headrace._harness import linux
from headrace._results.run import Machine

# The load average would still show the previous run for a minute, so we look for ourselves.
_LOAD_SECONDS = 0.1


def this_machine() -> Machine:
    cpu, instruction_sets = linux.processor()
    return Machine(
        hostname=platform.node(),
        cpu=cpu or platform.machine(),
        architecture=platform.machine(),
        cores=linux.usable_cores(),
        memory=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        system=f"{platform.system()} {platform.release()}",
        python=f"{platform.python_implementation()} {platform.python_version()}",
        instruction_sets=instruction_sets,
        governor=linux.governor(),
        load=round(linux.busy_cores(_LOAD_SECONDS), 2),
    )
