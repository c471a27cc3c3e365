"""No secret reaches a result file, a report or the terminal."""

import json
import random
import re
import reprlib
import signal
import string
import time

import pytest

import headrace as hr
from headrace._cli import main
from headrace._harness.environment import named_variables
from headrace._harness.worker_text import Printout
from headrace._results.redaction import Redactor

SECRET = "s3cr3t/Zx+9 'q"
TRACE = "s3cr3t"  # Its start, which a cut or an escape would leave.

TALKATIVE = """
    from urllib.parse import quote
    TOKEN = os.environ["DSN"]

    @hr.benchmark
    def talk(state, how: str = hr.knob("reports", "raises", "long", "exits", "skips", "absent")):
        print("printed", TOKEN, repr(TOKEN), TOKEN.encode(), quote(TOKEN, safe=""), file=sys.stderr)
        state.log(f"logged {TOKEN}")
        if how == "raises":
            raise KeyError(TOKEN)
        if how == "long":
            raise ValueError("x" * 380 + TOKEN * 400)
        if how == "exits":
            print(TOKEN + "y" * 195, end="", file=sys.stderr, flush=True)
            os._exit(3)
        if how == "skips":
            state.skip(TOKEN)
        state.one_pass([1], name=f"pass with {TOKEN}")
        state.metric(f"calls to {TOKEN}", 11)
        state.phases({TOKEN: 1})
        state.note(f"1 of 11 threads took 1.1 s with {TOKEN}")
        state.caveat(TOKEN)

    talk.requires(lambda how: TOKEN if how == "absent" else None)
    talk.conclude(lambda rows: [f"concluded {TOKEN}"])

    @talk.prepare
    def prepare(run):
        run.progress(TOKEN)
        run.note(f"prepared {TOKEN}")
        run.metric(TOKEN, 1)
        yield TOKEN
        raise OSError(TOKEN)
"""
FETCHING = """
    @hr.benchmark
    def fetch(state, url: str = hr.workload("https://me:DEFAULTPW@host/"), way: int = hr.knob(1, 2)):
        with open("seen", "a") as seen:
            print(url, file=seen)
        state.one_pass([1])
        state.note(f"{url}, which is to say {url.partition('://')[2]}")
"""


@pytest.mark.parametrize("command", ["run", "tune"])
def test_a_variable_that_the_benchmark_quotes_everywhere_is_hidden_and_a_1_is_not(headrace, command):
    headrace.write(TALKATIVE)
    variables = ("--env", f"DSN={SECRET}", "--env=OMP_NUM_THREADS=1")
    done = headrace(command, "bench.py", "--quick", "--verbose", *variables, "-o", "run.json")
    saved = (headrace.folder / "run.json").read_text()
    assert TRACE not in done.stdout + done.stderr + saved
    assert "printed $DSN" in done.stderr
    cases = {case.knobs["how"]: case for case in hr.load(headrace.folder / "run.json").cases}
    assert cases["reports"].notes == ["1 of 11 threads took 1.1 s with $DSN"]
    if command == "run":
        assert cases["raises"].outcome.reason.startswith('KeyError: "$DSN" (bench.py:')
        assert cases["long"].outcome.reason.endswith("… (bench.py:14)")


def test_refusals_quote_no_secret(headrace, monkeypatch, capsys):
    headrace.write("raise RuntimeError(os.environ['DSN'])")
    monkeypatch.chdir(headrace.folder)
    with pytest.raises(ValueError, match=r"RuntimeError: \$DSN") as raised:
        hr.run("bench.py", env=f"DSN={SECRET}")
    assert TRACE not in str(raised.value)
    for words in (
        ["run", "bench.py", "--env", f"={SECRET}"],
        ["show", "a.json", f"--env=DSN={SECRET}"],
        ["run", f"HTTP://me:{SECRET}@host/bench.py"],
        ["run", "loader", "--quick", "--data", f"http://me:{SECRET}@127.0.0.1:1/a.tar", "-o", "a.json"],
    ):
        assert main(words) == 2
        assert TRACE not in "".join(capsys.readouterr())


def test_the_hint_after_ctrl_c_names_the_variable_alone(headrace):
    headrace.write("@hr.benchmark\ndef b(state):\n    open('began', 'w')\n    time.sleep(99)")
    process = headrace.start("run", "bench.py", "--env", "N=1", "--env", f"DSN={SECRET}", "-o", "run.json")
    while not (headrace.folder / "began").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=30)[1]
    assert "To finish: headrace run bench.py -o run.json --resume --env N --env DSN " in said
    assert TRACE not in said


def test_trials_get_a_url_whole_and_the_results_get_it_without_secrets(headrace):
    headrace.write(FETCHING)
    urls = ["HTTPS://me:pa/ssw0rd@host/a", "https://host/a?sig=SIGNED-1", "https://host/a?sig=SIGNED-2"]
    run = ["run", "bench.py", "--quick", "--way", "1", "-o", "run.json"]
    flags = [f"--url={url}" for url in urls]
    said = [headrace(*run, *flags), headrace("list", "bench.py")]
    assert sorted((headrace.folder / "seen").read_text().split()) == sorted(urls)
    assert [case.workload["url"] for case in hr.load(headrace.folder / "run.json").cases] == [
        "HTTPS://***@host/a",
        "https://host/a?sig=***",
        "https://host/a?sig=*** (2)",
    ]
    said.append(headrace("run", "bench.py", "-o", "run.json", "--resume"))
    assert "the secret in --url was not saved" in said[-1].stderr
    said.append(headrace(*run, "--resume", "--rounds", 2, flags[0], flags[2], flags[1]))
    assert re.search("another value of .*--url", said[-1].stderr)
    said.append(headrace(*run, "--resume", "--rounds", 2, *flags))
    assert said[-1].returncode == 0
    said.append(headrace("tune", "bench.py", "--quick", "-o", "tuned.json"))
    assert "as fast as the default" in said[-1].stdout or "these are the defaults" in said[-1].stdout
    texts = [done.stdout + done.stderr for done in said]
    texts += [path.read_text() for path in headrace.folder.glob("*.json")]
    assert not [word for word in ("ssw0rd", "SIGNED", "DEFAULTPW") if word in "".join(texts)]


def test_a_setting_that_is_named_as_a_secret_is_hidden(headrace):
    headrace.write("""
        @hr.benchmark
        def b(
            state, password: str = "DEFAULTPW", spec: dict = hr.workload(), dsn: str = "", pad_token: str = ""
        ):
            state.one_pass([1])
            state.note(f"{len(password)} {password} {spec} {dsn} {pad_token}")
    """)
    flags = [
        "--spec",
        '{"db": {"api_key": "KEYED"}}',
        "--dsn",
        "host=a password=INLINE;Pwd=ODBCPW;SharedAccessSignature=sv=1&sig=SIGNED",
        "--pad-token",
        "PAD",
    ]
    said = [
        headrace("run", "bench.py", "--quick", "--password", "FLAGGED", *flags, "-o", "run.json"),
        headrace("list", "bench.py"),
    ]
    [case] = hr.load(headrace.folder / "run.json").cases
    dsn = "host=a password=***;Pwd=***;SharedAccessSignature=sv=1&sig=***"
    assert case.notes == [f"7 *** {{'db': {{'api_key': '***'}}}} {dsn} PAD"]
    texts = "".join(done.stdout + done.stderr for done in said) + (headrace.folder / "run.json").read_text()
    assert not [
        word for word in ("DEFAULTPW", "FLAGGED", "KEYED", "INLINE", "ODBCPW", "SIGNED") if word in texts
    ]


def test_a_stored_file_that_holds_secrets_is_shown_without_them(headrace):
    headrace.write(FETCHING)
    run = ["run", "bench.py", "--quick", "--way", "1", "--url=http://h/a?n=1", "--url=http://h/a?n=2"]
    headrace(*run, "-o", "run.json")
    file = headrace.folder / "run.json"
    document = json.loads(file.read_text().replace("?n=", "?sig=SIGNED"))
    file.write_text(json.dumps(document | {"conditions": None}))
    assert [case.workload["url"] for case in hr.load(file).cases] == [
        "http://h/a?sig=***",
        "http://h/a?sig=*** (2)",
    ]
    assert headrace("report", "run.json", "-o", "run.html").returncode == 0
    shown = headrace("show", "run.json").stdout + (headrace.folder / "run.html").read_text()
    assert "?sig=***" in shown
    assert "SIGNED1" not in shown
    others = [word.replace("?n=", "?sig=OTHER") for word in run]
    assert "no digest of its axes' secrets" in headrace(*others, "-o", "run.json", "--resume").stderr


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("see hTTp://me:pw@host/a.", "see hTTp://***@host/a."),
        ("'http://me:p/w?x#y@z@host:80/a'", "'http://***@host:80/a'"),
        ("http://me:pw@host/a?to=a@b&sig=SIGNED", "http://***@b&sig=***"),
        ("http://me:12/34@host/a", "http://***@host/a"),
        ("https://ghp_token@host/a", "https://***@host/a"),
        ("(postgresql+psycopg://me:pw@db/a)", "(postgresql+psycopg://***@db/a)"),
        ("https://h/a?X-Amz-Signature=ab12&format=json", "https://h/a?X-Amz-Signature=***&format=json"),
        ("https://h/a?AnyLongValue#access_token=x", "https://h/a?***#access_token=***"),
        ("/home/http:/me:pw@host/a", "/home/http:/***@host/a"),
        ("http://127.0.0.1:80/img@2x.png s3://b/a@b?n=1", None),
        ("file:///data/a:b@c me@host 1:2", None),
    ],
)
def test_urls_in_a_message(text, shown):
    assert Redactor().text(text) == (shown or text)
    assert Redactor().text(shown or text) == (shown or text)


@pytest.mark.parametrize(
    ("variable", "text", "shown"),
    [
        ("OMP_NUM_THREADS=1", "1 of 11", None),
        ("BATCH=1024", "1024 images", None),
        ("TOKENIZERS_PARALLELISM=false", "it is false", None),
        ("MODE=fast", "fast after breakfast", "$MODE after breakfast"),
        ("CARD_PIN=1024", "1024 of 10240", "$CARD_PIN of 10240"),
        ("HEADER=Bearer abcdefgh", "bad token:abcdefgh!", "bad token:$HEADER!"),
        ("PEM=line one\nline two", "line two", "$PEM"),
        ("DB=pg://me:hunter2@db", "wrong password hunter2", "wrong password ***"),
    ],
)
def test_values_in_a_message(variable, text, shown):
    assert Redactor(named_variables([variable])).text(text) == (shown or text)


def test_inherited_credentials_are_hidden_and_a_word_among_the_axes_is_not():
    environment = named_variables(["BACKEND=tensorflow"]) | {
        "AWS_SECRET_ACCESS_KEY": "abcdefgh",
        "LANG": "en_GB",
    }
    redactor = Redactor(environment)
    assert redactor.text("abcdefgh en_GB tensorflow") == "$AWS_SECRET_ACCESS_KEY en_GB $BACKEND"
    assert redactor.value(["abcdefgh", "tensorflow"]) == ["$AWS_SECRET_ACCESS_KEY", "tensorflow"]


def test_a_secret_whose_middle_was_cut_out_is_hidden():
    token = string.ascii_letters
    redact = Redactor({"API_TOKEN": token}).text
    assert redact(f"assert {reprlib.repr(token)} == 'x'") == "assert '$API_TOKEN...$API_TOKEN' == 'x'"
    assert redact(f"{token[:40]}… abc... and so on...") == "$API_TOKEN… abc... and so on..."


def test_any_password_is_hidden_however_the_output_is_cut(capsys):
    chance = random.Random(0)
    for _ in range(300):
        before, after = ("".join(chance.choices(string.punctuation + "é 0a", k=4)) for _ in range(2))
        password = f"{before}MARKER{after}"
        url = f"{chance.choice(['http', 'HTTPS', 'Ftp'])}://me:{password}@host.org/a"
        redactor = Redactor({}, [url])
        assert "MARKER" not in redactor.name(url)
        printout = Printout(redactor.text, show=True)
        printed = f"{url!r}\n{password}\n{json.dumps(url)}".encode()
        cut = chance.randrange(len(printed))
        printout.add(printed[:cut])
        printout.add(printed[cut:])
        assert "MARKER" not in printout.flush() + capsys.readouterr().err
