"""`headrace check`: its findings, its exit status, and that each flag which it suggests works."""

import http.server
import json
import os
import pty
import re
import shlex
import shutil
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace._cli import main


def save(path, size=(96, 64)):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)).save(path)
    return path


def cut(path):
    path.write_bytes(path.read_bytes()[:-200])


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Runs in a folder that has photos/, with three images in each of two classes."""
    monkeypatch.chdir(tmp_path)
    for number in range(6):
        save(f"photos/{('cat', 'dog')[number % 2]}/{number}.jpg", (40 + number, 70))

    def run(words):
        status = main(["check", *shlex.split(words)])
        return status, *capsys.readouterr()

    return run


def bad_names(check, words):
    status, out, _ = check(f"{words} --format json")
    names = sorted(Path(each["member"] or each["path"]).name for each in json.loads(out)["bad"])
    assert status == bool(names)
    return names


def test_good_data_gets_the_summary_and_0(check):
    assert check("photos") == (0, f"{hr.scan('photos')}\n\n6 images decoded, and nothing is bad.\n", "")


@pytest.mark.parametrize("form", ["folder", "zip", "tar", "gztar"])
def test_damage_at_the_very_end_of_any_format_is_found_on_any_rank(check, monkeypatch, form):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "4")
    names = [f"cut.{ending}" for ending in ("bmp", "jpg", "png", "webp")]
    for name in names:
        cut(save(f"photos/dog/{name}"))
    source = "photos" if form == "folder" else shutil.make_archive("set", form, "photos")
    assert bad_names(check, source) == names
    assert check(source)[1].endswith("\n6 images decoded, and 4 bad.\n")


def test_all_are_listed_where_all_are_bad(check):
    for file in Path("photos").glob("*/*"):
        file.write_text("<html>")
    assert bad_names(check, "photos") == [f"{number}.jpg" for number in range(6)]


def test_an_archive_with_no_whole_sample_is_listed(check):
    tar = Path(shutil.make_archive("set", "tar", "photos/cat"))
    tar.write_bytes(tar.read_bytes()[: tar.read_bytes().index(b"\xff\xd8") + 100])
    assert len(bad_names(check, "set.tar")) == 1


def test_missing_files_and_labels_of_a_table_are_listed(check):
    Path("t.csv").write_text("image,label\ncat/0.jpg,a\ncat/2.jpg,\ncat/9.jpg,b\ncat/4.jpg,b\n")
    assert bad_names(check, "t.csv --root photos") == ["2.jpg", "9.jpg"]
    assert bad_names(check, "t.csv --root photos --labels none") == ["9.jpg"]


def test_members_are_checked_when_they_are_named(check):
    for number, text in [(0, "{}"), (2, "{")]:
        Path(f"photos/cat/{number}.json").write_text(text)
    assert bad_names(check, "photos/cat") == []
    assert [name[0] for name in bad_names(check, "photos/cat --field json")] == ["2", "4"]


def test_several_sources_and_a_class_for_each_archive(check):
    for name in ("cat", "dog"):
        shutil.make_archive(name, "zip", f"photos/{name}")
    found = json.loads(check("cat.zip 'd*.zip' --labels archive --classes dog,cat --format json")[1])
    assert (found["samples"], found["good"], found["classes"]) == (6, 6, ["dog", "cat"])


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        ("left,right\ncat/0.jpg,dog/1.jpg", ["--column image=left"]),
        ("image,age,shoe size\ncat/0.jpg,1,2", ["--column label=age", "--labels none"]),
        ("image,shoe size,age\ncat/0.jpg,1,2", ["--column 'label=shoe size'"]),
    ],
)
def test_a_question_names_flags_that_settle_it(check, table, flags):
    Path("photos/t.csv").write_text(table)
    status, out, err = check("photos/t.csv")
    assert (status, out, err.count("\n")) == (2, "", 1)
    for flag in flags:
        assert flag in err
        assert check(f"photos/t.csv {flag}")[0] == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "needs DATA"),
        ("absent", "absent: no such file"),
        ("t.csv", "--root"),
        ("photos --root photos", "--root is for a table"),
        ("photos --field txt", "--field names 'txt'"),
        ("photos --column image", "write FIELD=NAME"),
        ("photos --workers 0", "--workers must"),
        ("photos --medium video", "no videos"),
    ],
)
def test_what_cannot_be_checked_gets_one_line_and_2(check, words, said):
    Path("t.csv").write_text("image\ncat/0.jpg\n")
    status, out, err = check(words)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err


def test_names_cannot_command_the_terminal(check):
    name = os.fsdecode(b"a\x1b[2J\n\xff.jpg")
    Path("photos/cat", name).touch()
    assert "a\\x1b[2J\\n\\udcff.jpg: the file is empty\n" in check("photos")[1]
    assert bad_names(check, "photos") == [name]


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_urls_secrets_are_not_shown(check, tmp_path, format):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    cut(Path("photos/cat/2.jpg"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://me:hunter2222@127.0.0.1:{server.server_port}/photos/cat/{{}}.jpg?sig=sesame4444"
        Path("t.csv").write_text("\n".join(["image", *map(url.format, (0, 2))]))
        results = [check(f"{source} --format {format}") for source in ("t.csv", url.format(2))]
        server.shutdown()
    for status, out, err in results:
        assert (status, "2.jpg" in out) == (1, True)
        assert not re.search("hunter|sesame", out + err)


def test_every_frame_of_a_video_is_decoded(check):
    av = pytest.importorskip("av")
    Path("videos").mkdir()
    for name in ("good", "late"):
        with av.open(f"videos/{name}.mp4", "w") as container:
            stream = container.add_stream("libx264", 25, options={"g": "5"}, width=64, height=48)
            for pixels in np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            container.mux(stream.encode(None))
    with av.open("videos/late.mp4") as container:
        last = [packet.pos for packet in container.demux(video=0) if packet.size][-1]
    with Path("videos/late.mp4").open("r+b") as file:
        file.seek(last)
        file.write(b"\x7f" * 16)
    with hr.VideoLoader("videos", placement=0) as loader:
        assert len(next(iter(loader))[0]) == 2  # A clip from the start misses the damage.
    assert bad_names(check, "videos") == ["late.mp4"]


def test_a_terminal_sees_progress(check, headrace):
    ours, theirs = pty.openpty()
    headrace.env["TERM"] = "xterm"
    process = headrace.start("check", "photos", stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:  # Its end is an error on Linux.
        while more := terminal.read(4096):
            shown += more
    assert b"6 of 6" in shown
    assert process.communicate()[0].endswith("nothing is bad.\n")
