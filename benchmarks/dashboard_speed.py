"""How long does the dashboard take to open a run with very many cases in one workload?

python benchmarks/dashboard_speed.py 10000

It runs one real case and copies it, with other knobs and times, into a result file. The file arrives after
the server has started, and the browser's cache is empty, so nothing is read or compiled beforehand. The clock
runs from asking for the page until its charts and table are painted. Needs the `test` extra, and Chromium.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

import psutil
from playwright.sync_api import Page, sync_playwright

BENCHMARK = """
import headrace as hr

@hr.benchmark
def add(state: hr.State, block: int = hr.knob(1), threads: int = hr.knob(1)):
    state.measure(lambda: sum(range(1000)), items=1000)
"""
HEADRACE = [sys.executable, "-m", "headrace"]
CHROMIUM_FLAGS = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-gpu",
    # The address bar's own web pages, which would take seconds of CPU beside ours.
    "--disable-features=InitialWebUI,PreloadTopChromeWebUI,WebUIReloadButton,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup",
]
IS_DRAWN = "() => document.querySelector('.viewer tbody tr') && document.querySelector('.main-svg')"


def write_run(benchmark: Path, cases: int, rounds: int) -> Path:
    path, chance = benchmark.with_name("run.json"), random.Random(0)
    command = [*HEADRACE, "run", str(benchmark), "--rounds", str(rounds), "-o", str(path)]
    subprocess.run(command, check=True, capture_output=True)
    run = json.loads(path.read_text())
    real = json.dumps(run["cases"].pop())
    for number in range(cases):
        case, slowness = json.loads(real), chance.uniform(1, 4)
        case["knobs"] = {"block": number // 10 + 1, "threads": number % 10 + 1}
        for measurement in (each for trial in case["trials"] for each in trial["measurements"]):
            measurement["samples"] = [float(f"{sample * slowness:.6g}") for sample in measurement["samples"]]
        run["cases"].append(case)
    path.write_text(json.dumps(run))
    return path


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes if process.is_running())


def time_opening(page: Page, url: str, server: psutil.Process) -> None:
    browser = [each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()]
    browser_before = -1.0
    while cpu_seconds(browser) > browser_before + 0.02:  # Until the browser has finished starting.
        browser_before = cpu_seconds(browser)
        time.sleep(1)
    began, server_before = time.perf_counter(), cpu_seconds([server])
    page.goto(url, timeout=0)
    page.wait_for_function(IS_DRAWN, polling=50, timeout=300_000)
    page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
    print(f"opened in {time.perf_counter() - began:.2f} s")
    print(f"CPU time of the server: {cpu_seconds([server]) - server_before:.2f} s")
    print(f"CPU time of the browser: {cpu_seconds(browser) - browser_before:.2f} s")


def serve_and_open(benchmark: Path, run: Path) -> None:
    (runs := benchmark.with_name("runs")).mkdir()
    command = [*HEADRACE, "serve", str(benchmark), "--port", "0", "--runs", str(runs)]
    server = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    try:
        url = f"{server.stdout.readline().strip()}#/race?{urlencode({'id': benchmark})}"
        run.replace(runs / run.name)
        with sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
            time_opening(browser.new_page(), url, server)
    finally:
        server.terminate()
        server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=int)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (benchmark := Path(folder, "bench.py")).write_text(BENCHMARK)
        run = write_run(benchmark, options.cases, options.rounds)
        print(f"{options.cases:,} cases of {options.rounds} rounds: {run.stat().st_size / 1e6:.1f} MB")
        serve_and_open(benchmark, run)


if __name__ == "__main__":
    main()
