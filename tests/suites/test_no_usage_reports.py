"""The rivals that can report usage run in the races without the modules that do, and without a socket."""

import json
import subprocess
import sys

import pytest

from headrace._suites.conv.contenders import CONTENDERS

# The hook refuses before anything is loaded or sent, so a failure of this test reports nothing either.
PROGRAM = """
import json, sys

REPORTING = ("openvino.tools.ovc", "openvino_telemetry", "MNN.tools", "aliyun")
attempts = []

class Refuser:
    def find_spec(self, name, path=None, target=None):
        if name.startswith(REPORTING):
            attempts.append(name)
            raise ImportError(name)

def refuse_sockets(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        attempts.append(event)
        raise OSError(event)

sys.meta_path.insert(0, Refuser())
sys.addaudithook(refuse_sockets)
{}
print(json.dumps(attempts))
"""
RACE = """
from headrace._suites.conv.contenders import CONTENDERS
from headrace._suites.conv.layers import Layer
from headrace._suites.conv.methods import Method
from headrace._suites.conv.operands import problem_for

contender = CONTENDERS[{!r}]
method = Method("auto", contender.best_layout, "kept")
contender.load()(problem_for(Layer(1, 4, 4, (8, 8), (3, 3), 1), method, 1)).run()
"""


def attempts_of(library, code):
    if missing := CONTENDERS[library].missing():
        pytest.skip(missing)
    done = subprocess.run([sys.executable, "-c", PROGRAM.format(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(next(line for line in done.stdout.splitlines() if line.startswith("[")))


@pytest.mark.parametrize("library", ["mnn", "openvino"])
def test_a_contender_of_the_convolution_race_attempts_nothing(library):
    assert attempts_of(library, RACE.format(library)) == []


def test_openvino_in_the_model_race_attempts_nothing():
    assert attempts_of("openvino", "import headrace._suites.model.contenders.openvino") == []


def test_a_plain_import_of_openvino_would_be_noticed():
    assert attempts_of("openvino", "import openvino") == ["openvino.tools.ovc"]
