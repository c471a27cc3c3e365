"""The stubs say what the compiled modules hold."""

import ast
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import headrace as hr

PACKAGE = Path(hr.__file__).parent
STUBS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.pyi")
}
# What stubtest says of any nanobind module: it does not know their types of function, class and enum.
OF_NANOBIND = re.compile(
    r"\w+\.\w+ (is not a function|is inconsistent, metaclass differs)"
    r"|\S+\.__nb_enum__ is not present in stub"
    r'|\S+\.__init__ is inconsistent, stub does not have \*args parameter "args"'
)


def test_each_compiled_module_has_a_stub():
    assert set(STUBS) == {"headrace._conv._engine", "headrace._loading._native"}


def test_stubtest_finds_the_same_names(tmp_path):
    pytest.importorskip("mypy")
    for name, stub in STUBS.items():  # Out of their packages, which mypy would otherwise analyse too.
        shutil.copy(stub, tmp_path)
        shutil.copy(import_module(name).__file__, tmp_path)
    names = [stub.stem for stub in STUBS.values()]
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "--ignore-disjoint-bases", *names]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert [
        line for line in (done.stdout + done.stderr).splitlines() if not OF_NANOBIND.fullmatch(line)
    ] == []


def functions(definition, owner):
    """Each function and method of a stub, with its compiled counterpart."""
    for node in definition.body:
        if isinstance(node, ast.ClassDef):
            yield from functions(node, getattr(owner, node.name))
        elif isinstance(node, ast.FunctionDef):
            compiled = getattr(owner, node.name)
            if not isinstance(compiled, property):
                yield node, compiled


def parameters(function):
    """How many are positional only, the names of the others, and how many are optional."""
    given = function.args
    named = [each.arg for each in given.args], [each.arg for each in given.kwonlyargs]
    return len(given.posonlyargs), *named, len(given.defaults) + sum(map(bool, given.kw_defaults))


def parse(signature):
    """nanobind's signatures are Python, but for what is within brackets and the defaults."""
    while (plainer := re.sub(r"\[[^][]*\]", "", signature)) != signature:
        signature = plainer
    return ast.parse(signature.replace("\\", "") + ": ...").body[0]


@pytest.mark.parametrize("name", sorted(STUBS))
def test_functions_take_the_parameters_that_their_stubs_give(name):
    found = list(functions(ast.parse(STUBS[name].read_text()), import_module(name)))
    assert found
    for stub, compiled in found:
        overloads = [parameters(parse(signature)) for signature, *_ in compiled.__nb_signature__]
        assert parameters(stub) in overloads, compiled.__doc__
