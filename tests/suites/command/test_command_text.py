"""Values stay text in real shells, and flags are read as they were meant."""

import random
import subprocess

import pytest

from headrace._suites.command.parameters import read_parameters
from headrace._suites.command.shell import Shell

SHELLS = ["sh", "bash", "bash --posix"]
PIECES = [
    *"'\"\\$`!*?~#;&|<>(){}[]= \t\n,-é",
    "$(touch hit)",
    "`touch hit`",
    "a[$(touch hit)]",
    "{v}",
    "$HOME",
]
# Text that must change nothing about what follows it.
NOISE = [
    ": 'it\"s' \"it's\" \\' \\\"; ",
    ": # don't\n",
    ": a#'b' ${HOME} \"${#}\" $((1 + (2))) `echo`; ",
    ': "$(echo ")" \'(\')"; ',
    "(: x); { :; }; ",
    "case x in x) : ;; esac; ",
    ": \\\n; ",
]


def output(shell, command, value, folder):
    arguments = Shell.named(shell).arguments(command, {"v": value})
    return subprocess.run(arguments, cwd=folder, capture_output=True, check=True).stdout.decode()


def word(chance, value, depth=0):
    """A word of the shell with placeholders in it, and the text that it stands for."""
    parts = []
    for _ in range(chance.randint(1, 3)):
        choices = [
            ("{v}", value),
            ("'a\"{v}$'", f'a"{value}$'),
            ('"a\'{v}\\$"', f"a'{value}$"),
            ("\\{v}", "{v}"),
        ]
        choices += [("$none{v}", value), ('"$none{v}"', value), ("\\\\{v}", f"\\{value}")]
        if depth < 2:
            inner, meaning = word(chance, value, depth + 1)
            choices += [(f'"$(printf %s. {inner})"', f"{meaning}.")] * 3
        parts.append(chance.choice(choices))
    return "".join(text for text, _ in parts), "".join(meaning for _, meaning in parts)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_value_arrives_whole_wherever_it_stands(shell, tmp_path):
    chance = random.Random(shell)
    for _ in range(60):
        value = "".join(chance.choices(PIECES, k=chance.randint(0, 6)))
        text, meaning = word(chance, value)
        command = "".join(chance.choices(NOISE, k=2)) + f"printf '<%s>' {text} end"
        assert output(shell, command, value, tmp_path) == f"<{meaning}><end>", command
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_no_command_however_odd_runs_a_value(shell, tmp_path):
    chance = random.Random(shell)
    parts = [
        *"'\"`() \n;#\\}",
        "{v}",
        "{v}",
        "{v}",
        "$(",
        "$((",
        "))",
        "${x:-",
        "$'",
        "<<E\n",
        "\nE\n",
        "[[ ",
    ]
    parts += [" ]]", " -eq 1", "eval ", "sh -c ", "case x in x)", ";; esac", "a[", "]=1", "let "]
    for _ in range(400):
        command = "echo " + "".join(chance.choices(parts, k=chance.randint(1, 7)))
        value = chance.choice(["a[$(touch hit)]", "';touch hit;'", '";touch hit;"', "\ntouch hit\n"])
        try:
            arguments = Shell.named(shell).arguments(command, {"v": value})
        except ValueError:
            continue
        if arguments[-1] != command:
            subprocess.run(arguments, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
            assert not (tmp_path / "hit").exists(), command


@pytest.mark.parametrize(
    ("command", "place"),
    [
        ("echo `echo {v}`", "within backticks"),
        ("echo $(({v} + 0))", "in arithmetic"),
        ("echo ${none:-{v}}", r"within \${"),
        ("echo $'{v}'", r"within \$'"),
        ("cat <<E\n{v}\nE", "in a here-document"),
        ('eval echo "$(echo {v})"', "after `eval`"),
        ("env sh -ec 'echo {v}'", "in the script of `sh -c`"),
        ("[[ 1 && {v} -eq 7 ]] && echo 7", r"after `\[\[`"),
        ('echo "$(case x in x) echo {v};; esac)"', "after a `case`"),
        ("a[{v}]=7; echo ${a[7]}", r"within \["),
    ],
)
def test_an_unsure_place_takes_only_a_plain_value(command, place, tmp_path):
    assert output("bash", command, "7", tmp_path) == "7\n"
    with pytest.raises(ValueError, match=f"stands {place}.*might not stay text"):
        Shell.named("bash").arguments(command, {"v": "a b"})


@pytest.mark.parametrize(
    ("shell", "command", "value", "printed"),
    [
        ("sh", "v=x; echo ${v} {v} {w} | awk '{print}'", "y", "x y {w}\n"),
        ("sh", "sh -c 'echo \"$1\"' sh {v}", "a; b", "a; b\n"),
        ("sh", "sh -c 'echo \"$0\"' {v}", "a; b", "a; b\n"),
        ("sh", "echo {v}>&1", "2", "2\n"),
        ("sh", "{v} hello", "echo", "hello\n"),
        ("bash", "echo {1..{v}} {{v}..4}", "3", "1 2 3 3 4\n"),
        ("none", "printf '<%s>' {v} 'a {v}' $HOME", "'b c", "<'b c><a 'b c><$HOME>"),
    ],
)
def test_a_command_keeps_its_own_meaning(shell, command, value, printed, tmp_path):
    assert output(shell, command, value, tmp_path) == printed


def test_another_language_takes_only_plain_values():
    assert Shell.named("python3").arguments("print({v})", {"v": "1.5"}) == ["python3", "-c", "print(1.5)"]
    with pytest.raises(ValueError, match="in a script for python3"):
        Shell.named("python3").arguments("print('{v}')", {"v": "'"})


@pytest.mark.parametrize(
    ("lists", "scans", "values"),
    [
        (["n=1,20,0.5"], [], {"1": 1, "20": 20, "0.5": 0.5}),
        (["n=3.9,3.10"], [], {"3.9": "3.9", "3.10": "3.10"}),
        ([r"n=a\,b,c=d, e\\,"], [], {"a,b": "a,b", "c=d": "c=d", " e\\": " e\\", "": ""}),
        ([], ["n=-1..1"], {"-1": -1, "0": 0, "1": 1}),
        ([], ["n=0.1..0.35:0.1"], {"0.1": 0.1, "0.2": 0.2, "0.3": 0.3}),
    ],
)
def test_parameters_keep_their_text_and_are_numbers_where_they_can_be(lists, scans, values):
    [parameter] = read_parameters(lists, scans, [], [])
    assert parameter.values == values


def test_any_text_gives_parameters_or_a_message():
    chance, messages = random.Random(0), set()
    for _ in range(3000):
        text = "n=" + "".join(chance.choices([*"019.-:,\\e", "..", "99999999"], k=chance.randint(0, 8)))
        assert read_parameters([text], [], [], [])[0].values
        try:
            assert read_parameters([], [text], [], [])[0].values
        except ValueError as error:
            messages.add(str(error).partition(":")[0])
    assert messages == {"--scan"}
