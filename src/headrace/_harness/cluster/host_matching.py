"""Which hosts are alike enough for their trials to be pooled."""

from collections.abc import Sequence
from typing import Self

from headrace._harness.machine import difference, installed_packages, package_difference, this_machine
from headrace._harness.sources import code_digest
from headrace._results.run import Machine
from headrace._results.trial import Record


class HostProfile(Record):
    """The hardware and software of a host, or of a kind of host."""

    machine: Machine
    code: str
    """A digest of Headrace's own source, since two commits can share a version number."""
    packages: dict[str, str]

    @classmethod
    def here(cls) -> Self:
        return cls(machine=this_machine(), code=code_digest(), packages=installed_packages())

    def unlike(self, others: "HostProfile") -> str | None:
        """How this host differs from the others. A package that only one has is no difference."""
        return difference(self.machine, others.machine) or package_difference(self.packages, others.packages)

    def joined_by(self, host: "HostProfile") -> Self:
        """This kind with the host's other packages added, so that later hosts must agree in those too."""
        return self.model_copy(update={"packages": host.packages | self.packages})


def commonest(hosts: Sequence[HostProfile]) -> HostProfile:
    """The most numerous kind; of several such kinds, that with the most cores."""
    kinds: list[tuple[int, HostProfile]] = []
    # A host that lacks a package suits several kinds, so those that have the most come first.
    for host in sorted(hosts, key=lambda host: -len(host.packages)):
        suited = [place for place, (_, kind) in enumerate(kinds) if not host.unlike(kind)]
        for place in suited:
            count, kind = kinds[place]
            kinds[place] = count + 1, kind.joined_by(host)
        if not suited:
            kinds.append((1, host))
    return max(kinds, key=lambda each: (each[0], each[1].machine.cores))[1]
