"""Whether two runs were recorded on the same kind of machine."""

from headrace._results.run import Run


def differences(old: Run, new: Run) -> list[str]:
    """Each field that both runs state and that differs, with its two values."""
    before, after = _hardware(old), _hardware(new)
    found = [
        f"{name} ({before[name]} → {after[name]})"
        for name in before
        if after.get(name, before[name]) != before[name]
    ]
    # A file that names no device says nothing about them, but one GPU against two is a difference.
    devices = [{name for name in side if _is_device(name)} for side in (before, after)]
    if all(devices):
        for name in sorted(devices[0] ^ devices[1]):
            found.append(f"{name} ({before.get(name, 'none')} → {after.get(name, 'none')})")
    return found


def machine_name(run: Run) -> str:
    """Names the machine, such as "AMD EPYC, 2 cores", or by the CPU and GPUs in another tool's file."""
    if machine := run.machine:
        return f"{machine.cpu}, {machine.cores:,} {'core' if machine.cores == 1 else 'cores'}"
    names = [value for fact, value in _hardware(run).items() if fact.endswith(("cpu", "name"))]
    return ", ".join(names) or "unknown machine"


def _hardware(run: Run) -> dict[str, str]:
    if machine := run.machine:
        facts = {"cpu": machine.cpu, "architecture": machine.architecture, "cores": str(machine.cores)}
        if machine.instruction_sets:  # Virtual machines give CPUs of several generations one name.
            facts["instruction sets"] = " ".join(sorted(machine.instruction_sets))
        if machine.gpus is not None:
            facts["gpus"] = " + ".join(sorted(machine.gpus)) or "none"
        return facts
    return run.origin.hardware if run.origin else {}


def _is_device(field: str) -> bool:
    return field.startswith("device ") and field.endswith(" name")
