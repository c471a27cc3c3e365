"""Every message that Headrace's processes send each other, and their form as lines of JSON.

A worker, a cluster's agent and the dashboard's runner each take requests. They may report events while they
work, and end each request with one reply. Workers import this module, so it needs only the standard library.

To add a field, declare it: `encode` and `decode` follow the annotations. A `JsonObject` is content that
belongs to a model elsewhere, such as a `Trial`, and its receiver checks it against that model.
"""

import json
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, fields
from typing import Any, ClassVar, Literal, dataclass_transform

from headrace._annotations import fits
from headrace._harness.target import Target

JsonObject = dict[str, Any]
Purpose = Literal["run", "preview", "side"]
"""What a plan is for: a run, a form that is being edited, or one side of a comparison."""

MESSAGE_TYPES: dict[str, type["Message"]] = {}
"""Each subclass of `Message`, by the name under which it travels."""


class MessageError(Exception):
    """A line is not a message. The text never quotes the line, which may hold secrets."""


@dataclass_transform(frozen_default=True)
class Message:
    """Makes each subclass a frozen dataclass, with no `repr` that would put secrets into tracebacks.

    All share these methods, since generating them for each class would slow the start of every trial.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        MESSAGE_TYPES[cls.__name__] = dataclass(init=False, repr=False, eq=False)(cls)

    def __init__(self, *values: object, **named: object) -> None:
        declared = self.__dataclass_fields__
        defaults = {name: field.default for name, field in declared.items() if field.default is not MISSING}
        vars(self).update(defaults, **dict(zip(declared, values, strict=False)), **named)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(name)


# Requests to a worker. An agent takes those for hooks too, and passes them to a worker on its host.


class Describe(Message):
    """Asks for the axes, presets and contenders of a target's benchmarks, as a `BenchmarkList`."""

    target: Target


class Plan(Message):
    """Asks which cases these flags come to, as a `BenchmarkList`."""

    target: Target
    axes: dict[str, list[str | None]]
    preset: str | None
    quick: bool
    purpose: Purpose = "run"


class Locate(Message):
    """Asks which copy of Headrace supplies the suites, as `Located`."""

    target: Target


class Prepare(Message):
    """Runs the `prepare` hook up to its `yield`. The reply is `Prepared`."""

    target: Target
    cases: list[JsonObject]
    quick: bool
    scratch: str = ""


class CleanUp(Message):
    """Runs the rest of a benchmark's `prepare` hook. The reply is `Done`."""

    benchmark: str | None


class RunTrial(Message):
    """Runs one trial. The reply is a `TrialReport`."""

    target: Target
    params: JsonObject
    quick: bool
    prepared: Any
    spawned: float
    """When the worker's process was started, by the monotonic clock."""


class Preload(Message):
    """Imports the modules and runs the `preload` hook. Later trials are forks. The reply is `Done`."""

    target: Target
    params: JsonObject
    prepared: Any
    modules: list[str]


class Conclude(Message):
    """Runs the `conclude` hook. The reply is `Concluded`."""

    target: Target
    rows: list[JsonObject]


# Requests to an agent, and to the dashboard's runner.


class Configure(Message):
    """Gives an agent the `RunSettings`, before any other request. The reply is `Done`."""

    settings: JsonObject


class RunRound(Message):
    """Has an agent run these `TrialSpec`s in turn. The reply is `Done`."""

    specs: list[JsonObject]


class RunJob(Message):
    """Has the dashboard's runner carry out a run's `Request`, and then exit."""

    target: Target
    request: JsonObject
    output: str
    command: str
    resumes: bool


# Events. After `WindowBoundary`, `TrialDue` and `JobProgress`, the sender waits for `Proceed`.


class Started(Message):
    """A worker has started, or the fork of it that runs the next trial."""

    pid: int


class Exited(Message):
    """The supervisor's last word: how its worker ended. A negative status is a signal's number."""

    status: int


class Working(Message):
    """The sender is making progress, which holds off the timeout. A text goes beside the progress bar."""

    text: str | None = None


class Printed(Message):
    """Text for the user's stderr."""

    text: str


class NoteAdded(Message):
    """A `prepare` hook has added a sentence or a `Note` to the run."""

    note: str | JsonObject


class MetricAdded(Message):
    """A `prepare` hook has added a `Metric` to the run."""

    name: str
    metric: JsonObject


class WindowBoundary(Message):
    """A trial is about to take its samples, or has just taken them. The monitor reads its clocks now."""

    opens: bool


class AgentReady(Message):
    """An agent has started, on a host with this `HostProfile`."""

    profile: JsonObject


class TrialDue(Message):
    """An agent is about to start a trial of this case."""

    case: int


class TrialEnded(Message):
    """An agent has finished a `Trial` of this case."""

    case: int
    trial: JsonObject


class JobProgress(Message):
    """The dashboard's runner is between two trials."""

    text: str
    done: int
    total: int
    seconds_left: float | None


class Proceed(Message):
    """Lets a sender that waits go on. With `stop`, an agent drops the rest of its round."""

    stop: bool = False


# A worker's questions in the middle of a request, and their answers.


class EnvironmentWanted(Message):
    """Asks for the variables that the worker did not inherit, as `Environment`."""


class Environment(Message):
    """The parent's variables that a worker did not inherit."""

    variables: dict[str, str]


class CasesWanted(Message):
    """Asks the parent to read a result file. The answer is `CasesRead` or `Refused`."""

    path: str


class CasesRead(Message):
    """The cases of a result file, as `read_cases` gives them."""

    cases: list[JsonObject]


# Replies.


class BenchmarkList(Message):
    """A `Description` or a `PlannedBenchmark` for each benchmark. The axes of a plan keep their secrets."""

    benchmarks: list[JsonObject]


class Located(Message):
    """The folder of the `headrace` package that a worker uses."""

    package: str


class Prepared(Message):
    """What a `prepare` hook gave, whether it awaits a `CleanUp`, and the digests of the run's data."""

    value: Any
    cleans_up: bool
    inputs: dict[str, str]


class TrialReport(Message):
    """The fields of a `Trial` that its own process knows."""

    trial: JsonObject
    is_last: bool = False
    """The worker could not fork and ran the trial itself, so the next one needs another worker."""


class Concluded(Message):
    """What a `conclude` hook said: sentences and `Note`s."""

    paragraphs: list[str | JsonObject]


class Done(Message):
    """The request has been carried out, and gives no value."""


class Refused(Message):
    """The input is bad. The reason is the whole message for the user."""

    reason: str


class Failed(Message):
    """The benchmark's code raised, or its worker died or fell silent."""

    reason: str
    detail: str = ""
    status: Literal["failed", "timeout"] = "failed"


def encode(message: Message) -> bytes:
    """One line of ASCII. Raises TypeError or ValueError for a value that JSON cannot hold."""
    return json.dumps({"kind": type(message).__name__, **as_json(message)}, allow_nan=False).encode() + b"\n"


def as_json(message: Message) -> JsonObject:
    """The fields of a message, as JSON holds them."""
    return {name: vars(v) if isinstance(v, Target) else v for name, v in vars(message).items()}


def decode(line: bytes) -> Message:
    """Undoes `encode`. Raises MessageError for anything else."""
    try:
        found = json.loads(line.decode())
    except (ValueError, RecursionError):
        raise MessageError("a message is garbled or cut off") from None
    kind = found.pop("kind", None) if isinstance(found, dict) else None
    if not (isinstance(kind, str) and kind in MESSAGE_TYPES):
        raise MessageError("a message is of no known kind")
    if _has_fields_of(Target, found.get("target")):
        found["target"] = Target(**found["target"])
    if not _has_fields_of(MESSAGE_TYPES[kind], found):
        raise MessageError(f"a {kind} message has a field that is missing, unknown or of the wrong type")
    return MESSAGE_TYPES[kind](**found)


def _has_fields_of(declared: type[Message | Target], value: Any) -> bool:
    """Whether it is a dictionary of just that class's fields, each of its annotated type."""
    types = {field.name: field.type for field in fields(declared)}
    has_these_fields = isinstance(value, dict) and value.keys() == types.keys()
    return has_these_fields and all(fits(value[name], types[name]) for name in types)
