"""The inputs that each target starts from. A target reads its choices backwards from the end of one."""

from seeds import jpeg, multiscan, png, tables, tar

SEEDS = {
    "jpeg": jpeg.jpegs,
    "seek_index": jpeg.wrong_indexes,
    "multiscan": multiscan.jpegs,
    "multiscan_index": multiscan.wrong_indexes,
    "index_cache": jpeg.damaged_logs,
    "inflate": png.streams,
    "png": png.filtered_rows,
    "png_file": png.files,
    "zip_member": png.zip_members,
    "tar_header": tar.headers,
    "tar_walker": tar.archives,
    "tar_walk": tar.archives,
    "columns": tables.columns,
}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (folder / f"seed-{number}").write_bytes(seed)
