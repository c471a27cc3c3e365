"""`device="cuda"` on a simulated GPU, where a copy happens only once a stream waits for it."""

import subprocess
import sys
import threading
import weakref
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import headrace as hr
from headrace._loading.batches.transfer import on_device
from headrace._loading.pixels.gpu import device
from headrace._loading.runtime.threads import Threads


class Stream:
    """It has no `synchronize`, and nor has anything else here: the host must never wait."""

    def __init__(self, place=None):
        self.copies = []

    def record_event(self):
        return list(self.copies)

    def wait_event(self, copies):
        for copy in copies:
            copy()


class Tensor:
    def __init__(self, torch, array, *, pinned=False, place="cpu", stream=None):
        self.torch, self.array, self.pinned, self.place, self.stream = torch, array, pinned, place, stream
        self.dtype, self.used_on = array.dtype, []

    def numpy(self):
        return self.array

    def to(self, place, non_blocking):
        assert self.pinned
        assert non_blocking
        stream, target = self.torch.current_stream(place), np.full_like(self.array, 111)
        stream.copies.append(lambda: np.copyto(target, self.array))
        self.torch.senders.add(threading.current_thread())
        return Tensor(self.torch, target, place=place, stream=stream)

    def record_stream(self, stream):
        self.used_on.append(stream)


class SimulatedTorch:
    """As much of PyTorch as `Cuda` uses, with two GPUs of which the second is current."""

    __version__, Tensor, Stream = "0.0", Tensor, Stream

    def __init__(self):
        self.default_stream, self.senders, self._local = Stream(), set(), threading.local()
        self.version = SimpleNamespace(cuda="13.0")
        self.cuda = SimpleNamespace(
            is_available=lambda: True,
            device_count=lambda: 2,
            current_device=lambda: 1,
            device=nullcontext,
            Stream=Stream,
            stream=self.stream,
            current_stream=self.current_stream,
        )

    def device(self, kind, index):
        return f"{kind}:{index}"

    def current_stream(self, place):
        return getattr(self._local, "stream", self.default_stream)

    @contextmanager
    def stream(self, stream):
        before, self._local.stream = self.current_stream(None), stream
        try:
            yield
        finally:
            self._local.stream = before

    def from_numpy(self, array):
        return Tensor(self, array)

    def empty(self, shape, dtype, device, pin_memory):
        return Tensor(self, np.empty(shape, dtype), pinned=pin_memory)


@pytest.fixture
def torch(monkeypatch):
    simulated = SimulatedTorch()
    monkeypatch.setattr(device, "require", lambda *_: simulated)
    return simulated


def labels_of(batches):
    return [batch[1].array.tolist() for batch in batches]


def test_each_batch_is_complete_when_handed_out_and_stays_so(torch, numbered):
    source, options = numbered(23), {"batch_size": 2, "shuffle": True, "fields": ("image", "label", "txt")}
    expected, held = list(hr.Loader(source, **options)), []
    for batch, (images, labels, texts) in zip(
        hr.Loader(source, device="cuda", **options), expected, strict=True
    ):
        assert np.array_equal(batch[0].array, images)
        assert (batch[1].array.tolist(), batch[2]) == (labels.tolist(), texts)
        held.append(batch[0])
    assert all(np.array_equal(kept.array, batch[0]) for kept, batch in zip(held, expected, strict=True))


@pytest.mark.parametrize("ragged", [False, True])
def test_arrays_in_lists_are_sent_and_handed_over(torch, numbered, ragged):
    source, options = numbered(4), {"transform": hr.transforms.Views([[], []]), "ragged": ragged}
    [(views, _)], [(expected, _)] = hr.Loader(source, device="cuda", **options), hr.Loader(source, **options)
    for view, images in zip(views, expected, strict=True):
        for tensor, array in zip(view, images, strict=True) if ragged else [(view, images)]:
            assert np.array_equal(tensor.array, array)
            assert tensor.used_on == [torch.default_stream]


def test_copies_are_on_a_side_stream_and_thread_and_the_consumers_own_stream_takes_them(torch, numbered):
    batches, own = iter(hr.Loader(numbered(8), batch_size=2, device="cuda")), Stream()
    first = next(batches)
    assert torch.current_stream(None) is torch.default_stream
    with torch.stream(own):
        second = next(batches)
    assert [tensor.used_on for tensor in (*first, *second)] == [[torch.default_stream]] * 2 + [[own]] * 2
    assert first[0].stream not in (own, torch.default_stream)
    assert threading.current_thread() not in torch.senders


def test_the_next_batch_is_sent_during_the_step_and_no_more(torch):
    taken, sender = [], Threads(1, "test")
    source = ({"x": np.array([taken.append(i) or i]), "name": [str(i)]} for i in range(5))
    batches = on_device(source, device.Cuda(0), sender, lambda batch: batch)
    first = next(batches)
    sender.result(sender.start(lambda: None))  # The step: all that the sender was given is now done.
    assert (first["x"].array.tolist(), first["name"]) == ([0], ["0"])
    assert len(taken) == len(first["x"].stream.copies) == 2
    released = weakref.ref(first["x"])
    del first
    assert released() is None


@pytest.mark.parametrize("taken", range(1, 6))
@pytest.mark.parametrize("compressed", [False, True])
def test_a_state_counts_only_the_batches_handed_out(torch, numbered, taken, compressed):
    source = numbered(12, bad=(4, 5), compressed=compressed)  # The third batch is skipped whole.
    on_cpu, on_gpu, resumed = (
        hr.Loader(source, batch_size=2, on_error="skip", device=place) for place in ("cpu", "cuda", "cuda")
    )
    expected, batches = iter(on_cpu), iter(on_gpu)
    for _ in range(taken):
        assert next(batches)[1].array.tolist() == next(expected)[1].tolist()
    assert on_gpu.state_dict() == on_cpu.state_dict()
    resumed.load_state_dict(on_gpu.state_dict())
    assert labels_of(resumed) == [labels.tolist() for _, labels in list(expected) or on_cpu]


@pytest.mark.parametrize("bad", [0, 2, 7])
def test_an_error_comes_when_its_batch_is_due(torch, numbered, bad):
    loader = hr.Loader(numbered(8, bad=(bad,)), batch_size=2, device="cuda")
    batches = iter(loader)
    assert labels_of(next(batches) for _ in range(bad // 2)) == [[i, i + 1] for i in range(0, bad - 1, 2)]
    with pytest.raises(hr.SampleError, match=f"{bad}.png"):
        next(batches)
    assert loader.state_dict()["batch"] == bad // 2


def test_leaving_early_drops_the_error_ahead_and_closing_ends_the_thread(torch, numbered):
    with hr.Loader(numbered(8, bad=(2,)), batch_size=2, device="cuda") as loader:
        batches = iter(loader)
        next(batches)
        batches.close()
    assert [thread.is_alive() for thread in torch.senders] == [False]


@pytest.mark.parametrize(("given", "place"), [("cuda", "cuda:1"), ("cuda:0", "cuda:0")])
@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_the_gpu_is_the_named_or_the_current_one(torch, numbered, given, place, output):
    if output == "torch":
        given = pytest.importorskip("torch").device(given)
    ((images, labels),) = hr.Loader(numbered(2), device=given, output=output)
    assert images.place == labels.place == place


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"device": "gpu"}, 'device must be "cpu", "cuda"'),
        ({"device": 0}, 'device must be "cpu", "cuda"'),
        ({"device": "cuda:2"}, "the last is cuda:1"),
        ({"device": "cuda", "output": "jax"}, "output cannot be 'jax'"),
        ({"decoder": "nvjpeg"}, 'needs a CUDA GPU; pass device="cuda"'),
        ({"decoder": "gpu"}, 'decoder must be "native" or "nvjpeg"'),
    ],
)
def test_bad_arguments_are_refused(torch, numbered, arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.Loader(numbered(2), **arguments)


@pytest.mark.parametrize("decoder", ["native", "nvjpeg"])
def test_without_a_gpu_the_error_comes_before_the_source_is_read(monkeypatch, decoder):
    monkeypatch.setattr(pytest.importorskip("torch").cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match=r'needs a CUDA GPU, and PyTorch .*; use device="cpu"'):
        hr.Loader("absent", device="cuda", decoder=decoder)


def test_without_pytorch_the_loader_imports_and_names_the_extra():
    code = "import sys; sys.modules['torch'] = None; import headrace; headrace.Loader('.', device='cuda')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'ImportError: device="cuda" needs torch: run `pip install torch`, or `make gpu`' in done.stderr
