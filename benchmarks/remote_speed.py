"""How fast do shards come from S3, beside the same tars on disk and the webdataset library?

    make minio
    HEADRACE_PHOTOS=folder/of/jpegs headrace run benchmarks/remote_speed.py

It starts a MinIO on 127.0.0.1, which shares the machine's cores with the loaders.
"""

import fcntl
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import headrace as hr

KEYS = {"access_key_id": "example", "secret_access_key": "example-secret"}
MINIO = Path(__file__).parents[1] / "build/minio/bin/minio"
PER_SHARD, BATCH, BUFFER, WORKERS = 1000, 32, 1000, len(os.sched_getaffinity(0))


@hr.benchmark
def remote(
    state: hr.State,
    shards: int = hr.workload(8, help="Of 1,000 photos each."),
    index_memory: int | None = hr.workload(
        None, if_none="", help="With 0, memory leaves the seek index out."
    ),
    reader: str = hr.knob("local", "s3", "s3+50ms", "webdataset"),
) -> None:
    """The second epoch of the training recipe, to normalised float32 batches."""
    pattern = f"{{000..{shards - 1:03}}}.tar"
    if reader == "webdataset":
        epoch = rival(state.prepared["signed"][:shards])
    elif reader == "local":
        epoch = ours(f"{state.prepared['folder']}/{pattern}", index_memory=index_memory)
    else:
        options = KEYS | {"endpoint": state.prepared[reader]}
        epoch = ours(f"s3://data/{pattern}", index_memory=index_memory, storage_options=options)
    state.check(sum(len(labels) for _, labels in epoch()) == PER_SHARD * shards, "samples are missing")
    state.one_pass(epoch(), count=lambda batch: len(batch[1]), item="image")


def ours(source, **options):
    T = hr.transforms  # noqa: N806
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
    return hr.Loader(source, steps, batch_size=BATCH, shuffle=True, shuffle_buffer=BUFFER, **options).__iter__


def rival(urls):
    """Persistent workers send uint8 batches, and the consumer normalises them into one buffer."""
    import torch
    import webdataset
    from torchvision import transforms as T

    torch.set_num_threads(1)
    steps = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.PILToTensor()])
    samples = webdataset.WebDataset(urls, shardshuffle=len(urls)).shuffle(BUFFER // WORKERS).decode("pil")
    batches = samples.to_tuple("jpg", "cls").map_tuple(steps, None).batched(BATCH)
    loader = webdataset.WebLoader(batches, batch_size=None, num_workers=WORKERS, persistent_workers=True)
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    floats = torch.empty(BATCH, 3, 224, 224)

    def epoch():
        for images, labels in loader:
            for image, slot in zip(images, floats, strict=False):
                slot.copy_(image).mul_(1 / 255 / deviation).sub_(mean / deviation)
            yield floats[: len(labels)], labels

    return epoch


@remote.prepare
def serve(run: hr.Preparation):
    import webdataset
    from botocore.config import Config
    from botocore.session import Session

    if not MINIO.exists() or "HEADRACE_PHOTOS" not in os.environ:
        raise ValueError("run `make minio`, and set HEADRACE_PHOTOS to a folder of JPEGs")
    photos = cycle(
        file for (files,) in hr.Loader(os.environ["HEADRACE_PHOTOS"], fields=("encoded",)) for file in files
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (run.scratch / "minio/data").mkdir(parents=True)
    settings = {"MINIO_ROOT_USER": KEYS["access_key_id"], "MINIO_ROOT_PASSWORD": KEYS["secret_access_key"]}
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(run.scratch)}
    command = [MINIO, "server", run.scratch / "minio", "--address", f"127.0.0.1:{port}"]
    endpoint = f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, env=settings) as minio:
        try:
            keys = {f"aws_{name}": value for name, value in KEYS.items()}
            config = Config(signature_version="s3v4", retries={"max_attempts": 10})  # While MinIO starts.
            store = Session().create_client("s3", "us-east-1", endpoint_url=endpoint, config=config, **keys)
            names = [f"{shard:03}.tar" for shard in range(max(case["shards"] for case in run.cases))]
            for name in names:
                run.progress(f"writing {name}")
                with webdataset.TarWriter(str(run.scratch / name)) as shard:
                    for number, photo in enumerate(islice(photos, PER_SHARD)):
                        shard.write({"__key__": f"{name[:3]}{number:04}", "jpg": photo, "cls": number})
                store.put_object(Bucket="data", Key=name, Body=(run.scratch / name).read_bytes())
            os.sync()
            signed = [
                store.generate_presigned_url("get_object", {"Bucket": "data", "Key": name}, 24 * 3600)
                for name in names
            ]
            yield {
                "folder": str(run.scratch),
                "s3": endpoint,
                "s3+50ms": delayed(port, 0.05),
                "signed": signed,
            }
        finally:
            minio.kill()


def delayed(port: int, seconds: float) -> str:
    """The URL of a proxy that holds each request back. Answers pass within the kernel."""

    def requests(client, server):
        with client, server, suppress(OSError):
            while request := client.recv(1 << 16):
                time.sleep(seconds)
                server.sendall(request)
            server.shutdown(socket.SHUT_RDWR)

    def answers(client, server):
        outlet, inlet = os.pipe()
        fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, 1 << 20)
        with suppress(OSError):
            while left := os.splice(server.fileno(), inlet, 1 << 20):
                while left:
                    left -= os.splice(outlet, client.fileno(), left)
        os.close(outlet)
        os.close(inlet)

    def accept():
        while True:
            pair = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for direction in (requests, answers):
                threading.Thread(target=direction, args=pair, daemon=True).start()

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=accept, daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"
