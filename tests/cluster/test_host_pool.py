"""Which hosts take part, with a stand-in for Dask that makes rare orders of events certain."""

from concurrent.futures import Future

import pytest
from pydantic_core import to_jsonable_python

from headrace._harness.cluster.host_matching import HostProfile, commonest
from headrace._harness.messages import AgentReady, encode
from headrace._results.errors import InputError

pytest.importorskip("distributed")

from headrace._harness.cluster.dask_task import WorkerInfo
from headrace._harness.cluster.dispatcher import Dispatcher
from headrace._harness.cluster.host_pool import HostPool
from headrace._harness.cluster.scheduler import Scheduler


@pytest.fixture(scope="module")
def profile():
    here = HostProfile.here()
    return lambda **packages: here.model_copy(update={"packages": packages})


class Link:
    def __init__(self, profile, on_line):
        self.profile, self.on_line = profile, on_line

    def open(self):
        if self.profile:
            self.on_line(encode(AgentReady(to_jsonable_python(self.profile))))

    def failure(self): ...

    def close(self): ...


class Dask(Scheduler):
    """Each worker is a host of its own."""

    status = "running"

    def __init__(self, frozen=(), **workers):
        self.address, self._client = "nowhere", self
        self.present, self.frozen, self.links = workers, frozen, {}
        self.said = []
        self.pool = HostPool(self, None, self.said.append)

    def workers(self):
        return {*self.present, *self.frozen}

    def identify(self, worker):
        answer = Future()
        if worker not in self.frozen:
            answer.set_result(WorkerInfo(worker, worker, 1))
        return answer

    def link(self, worker, on_line):
        self.links[worker] = Link(self.present[worker], on_line)
        return self.links[worker]

    def hosts(self):
        self.pool.refresh()
        return sorted(host.name for host in self.pool.hosts)

    def why_no_host(self, patience):
        with pytest.raises(InputError) as refusal:
            Dispatcher(self.pool, self.address, patience, lambda _: None).share([lambda _: None])
        return str(refusal.value)


def test_hosts_that_differ_in_a_package_that_the_first_lacks_are_not_pooled(profile):
    dask = Dask(bare=profile())
    assert dask.hosts() == ["bare"]
    dask.present |= {"a": profile(torch="1"), "b": profile(torch="2")}
    assert dask.hosts() == ["a", "bare"]


def test_the_commonest_kind_does_not_depend_on_who_answered_first(profile):
    hosts = [profile(), profile(torch="1"), profile(torch="2"), profile(torch="2")]
    assert commonest(hosts).packages == commonest(hosts[::-1]).packages == {"torch": "2"}


def test_a_frozen_worker_does_not_hold_up_the_others(profile, monkeypatch):
    monkeypatch.setattr("headrace._harness.cluster.host_pool._SECONDS_FOR_LATECOMERS", 0)
    assert Dask(well=profile(), frozen=["ill"]).hosts() == ["well"]


def test_a_worker_that_comes_back_at_its_address_is_used_however_often(profile):
    dask = Dask()
    for _ in range(5):
        dask.present["flaky"] = profile()
        assert dask.hosts() == ["flaky"]
        dask.present.clear()
        assert dask.hosts() == []


def test_a_worker_that_was_restarted_between_two_looks_gets_a_new_agent(profile):
    dask = Dask(quick=profile())
    dask.pool.refresh()
    [before] = dask.pool.hosts
    dask.links["quick"].open()
    assert "restarted" in before.lost
    assert dask.hosts() == ["quick"]


def test_a_worker_that_dies_while_it_starts_is_waited_for():
    dask = Dask(doomed=None)
    dask.pool.refresh()
    dask.present.clear()
    assert "doomed is lost: its worker is gone, and no other worker came within" in dask.why_no_host(0.1)


def test_a_worker_whose_agents_keep_ending_is_reported_once(monkeypatch):
    monkeypatch.setattr(Link, "failure", lambda _: "its agent ended")
    dask = Dask(broken=None)
    assert dask.why_no_host(600).endswith("broken is lost: its agent ended")
    assert dask.said == ["broken is lost: its agent ended"]


def test_a_worker_without_headrace_is_told_the_remedy():
    class Client:
        def subscribe_topic(self, *_): ...

        def run(self, *_, **__):
            raise Exception("""ModuleNotFoundError("No module named 'headrace'")""")

    assert "install the same one" in Scheduler(Client(), "nowhere").identify("bare").result()


def test_a_headrace_that_describes_its_host_differently_is_refused_at_once():
    assert "its Headrace is not the same" in Dask(old={"of": "another shape"}).why_no_host(600)


def test_a_host_whose_message_is_cut_off_is_left_out(profile):
    dask = Dask(garbling=profile())
    assert dask.hosts() == ["garbling"]
    dask.links["garbling"].on_line(b'{"kind": "Do')
    assert dask.hosts() == []
    assert dask.said[-1] == "garbling is left out: a message is garbled or cut off"
