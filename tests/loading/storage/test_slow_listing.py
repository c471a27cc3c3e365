"""Listing makes its calls together where storage makes them wait, and finds the same."""

import pytest

SCANNING = """
        import glob, threading

        def listed(source):
            loader = hr.Loader(source, fields=("key", "label"), batch_size=1000, on_error="skip")
            return [[list(keys), labels.tolist()] for keys, labels in loader], loader.classes

        def compare(source, call):
            cached = listed(source)
            most_at_once[call], microseconds[call] = 0, 5000
            report([cached == listed(source), len(cached[0][0][0]), most_at_once[call]])
            microseconds[call] = 0
"""
COUNT = 40


def check(results, samples=COUNT):
    for is_same, count, most_at_once in results:
        assert (is_same, count) == (True, samples)
        assert most_at_once > 4


def test_folders_patterns_and_named_files(on_slow_storage, slow_folder, jpeg):
    root = slow_folder({f"class {i}/images/a.jpg": jpeg(8, 8) for i in range(COUNT)})
    body = """
        compare(source, LIST)
        compare(f"{source}/*/images/*.jpg", LIST)
        compare(f"{source}/**/*.jpg", LIST)
        compare(f"{source}/*/images", LIST)
        compare(f"{source}/class {{0..39}}/images/a.jpg", STAT)
        compare(glob.glob(f"{source}/*/*/*"), STAT)
    """
    results = on_slow_storage(SCANNING + body, root)
    assert len(results) == 6
    check(results)


def test_links_to_files_and_folders(on_slow_storage, slow_folder, jpeg):
    root = slow_folder({f"real/{i}/a.jpg": jpeg(8, 8) for i in range(COUNT)})
    for name in ("files", "folders"):
        (root / name).mkdir()
    for i in range(COUNT):
        (root / f"files/{i}.jpg").symlink_to(root / f"real/{i}/a.jpg")
        (root / f"folders/{i}").symlink_to(root / f"real/{i}")
    (root / "real/7/up").symlink_to(root / "folders")
    body = """
        compare(f"{source}/files", STAT)
        compare(f"{source}/folders", STAT)
    """
    files, folders = on_slow_storage(SCANNING + body, root)
    check([files, folders])


def test_labels_in_files_of_their_own(on_slow_storage, slow_folder, jpeg):
    files = {f"{i}.jpg": jpeg(8, 8) for i in range(COUNT)} | {f"{i}.cls": b"%d" % i for i in range(COUNT)}
    check([on_slow_storage(SCANNING + "        compare(source, OPEN)", slow_folder(files))[0]])


def test_many_archives(on_slow_storage, slow_folder, tar, jpeg):
    root = slow_folder({f"{i}.tar": tar({f"{i}.jpg": jpeg(8, 8)}).read_bytes() for i in range(COUNT)})
    body = """
        compare(source, READ)
        compare(glob.glob(f"{source}/*"), STAT)
    """
    folder, named = on_slow_storage(SCANNING + body, root)
    check([folder, named])


@pytest.mark.parametrize("spins", [0, 1])
def test_calls_that_do_not_wait_are_made_in_turn(on_slow_storage, slow_folder, jpeg, spins):
    root = slow_folder({f"{i}/a.jpg": jpeg(8, 8) for i in range(COUNT)})
    body = f"""
        listed(source)
        most_at_once[LIST], microseconds[LIST], spins.value, made[LIST] = 0, {2000 * spins}, 1, 0
        hr.scan(source)
        report(most_at_once[LIST], made[LIST])
    """
    assert on_slow_storage(SCANNING + body, root) == [1, COUNT + 1]
