"""The `@benchmark` decorator, and the hooks that shape a benchmark's run."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

from headrace._declaration import axes_named
from headrace._harness.api.axes import Axis
from headrace._harness.api.cases import Case
from headrace._harness.api.form import Form
from headrace._harness.api.preparation import Preparation
from headrace._harness.api.signature import read_axes
from headrace._harness.api.state import State

if TYPE_CHECKING:
    from headrace.page import Page

Function = Callable[..., Any]
Presets = Mapping[str, Mapping[str, Any]]
_Hook = TypeVar("_Hook", bound=Function)
_Prepare = TypeVar("_Prepare", bound=Callable[[Preparation], Any])
_Defaults = TypeVar("_Defaults", bound=Callable[[frozenset[str], str | None], "Defaults | None"])
_Cases = TypeVar("_Cases", bound=Callable[[dict[str, list[Any]], bool], Iterable[Case]])
_Conclude = TypeVar("_Conclude", bound=Callable[[list[dict[str, Any]]], Iterable[str] | None])

_HOOKS_OF_A_CASE = ("amend", "validate", "applies", "requires", "process", "estimate", "preload")
_HOOKS_OF_A_RUN = ("defaults", "cases", "prepare", "conclude")


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """What a run does where its command says nothing; see `Benchmark.defaults`."""

    rounds: int | None = None
    """The number of rounds, unless `--rounds` or `--quick` is given."""
    preset: str | None = None
    """The preset to start from, unless `--preset` is given."""
    axes: Mapping[str, Any] = field(default_factory=dict)
    """A value or a list of values to replace each axis's default. Presets and flags override them."""

    def __post_init__(self) -> None:
        if self.rounds is not None and self.rounds < 1:
            raise ValueError(f"Defaults(rounds={self.rounds}): a run needs at least one round")


@dataclass(frozen=True, kw_only=True)
class Process:
    """How a case's trials are started; see `Benchmark.process`."""

    cores: int | None = None
    """Pin the trial and its children to this many cores (or all there are), from its first instruction."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables to set, on top of the few that every trial inherits."""
    python: str | os.PathLike[str] | None = None
    """Another interpreter, 3.11 or newer. Headrace need not be installed in it."""
    group: str | None = None
    """Cases of a round with the same group and settings share one process, and report no memory."""
    preload: Sequence[str] = ()
    """Modules to import once a round, in a process that each trial forks. They must start no threads."""
    one_host: bool = False
    """Keep a run on a cluster to one host, because trials share something outside it, such as a file."""

    def __post_init__(self) -> None:
        if self.cores is not None and self.cores < 1:
            raise ValueError(f"Process(cores={self.cores}): a trial needs at least one core")
        if isinstance(self.preload, str):
            raise TypeError(f"Process(preload=...) takes a list of modules; write [{self.preload!r}]")


class Benchmark:
    """A function with axes. Its methods are decorators that attach hooks.

    Hooks run in a worker process. `defaults`, `cases`, `prepare` and `conclude` are called once a run. Each
    of the others receives just the axes that it names as parameters, once for each combination of them.
    """

    def __init__(
        self,
        function: Function,
        name: str | None,
        presets: Presets | None,
        page: "Page | None" = None,
        form: Form | None = None,
        example: str = "",
    ) -> None:
        self._function = function
        self.name = name or function.__name__
        self._summary = (inspect.getdoc(function) or "").split("\n\n")[0].replace("\n", " ")
        self._axes = read_axes(function)
        self._hooks: dict[str, list[Function]] = {hook: [] for hook in (*_HOOKS_OF_A_CASE, *_HOOKS_OF_A_RUN)}
        self._presets = {
            preset: {axis: self._preset_values(preset, axis, given) for axis, given in values.items()}
            for preset, values in (presets or {}).items()
        }
        for axis in self._axes.values():
            for needed in parameters(axis.derive) if axis.derive else ():
                self._axis(needed, f"the default of {axis.name!r}")
        self._page = page
        if page is not None:
            self._check_page(page)
        self._form = self._checked_form(form or Form())
        self._example = example

    def __call__(self, state: State, /, **axes: Any) -> None:
        """Run the body, so that one benchmark can build on another."""
        self._function(state, **axes)

    def defaults(self, hook: _Defaults) -> _Defaults:
        """Choose the rounds, a preset and axes' defaults by what the command gave.

        The hook takes the names of the axes that flags set, and the name of the preset or None. It returns a
        `Defaults` or None. A ValueError counts as bad input, such as two flags that do not go together.
        """
        return self._attach("defaults", hook, single=True)

    def cases(self, hook: _Cases) -> _Cases:
        """List the cases, in place of crossing the axes. They may have axes that only the hook knows.

        The hook takes the list of each axis's values, and whether this is a preview: the dashboard plans at
        each edit of a form, and nothing may be run then. It yields `Case`s. A ValueError counts as bad input.

        Such a benchmark has no `amend` hook, and no default that is a function.
        """
        if derived := [name for name, axis in self._axes.items() if axis.derive]:
            raise TypeError(f"{self.name}: with a cases hook, the default of {derived[0]!r} must be a value")
        return self._attach("cases", hook, single=True)

    def amend(self, hook: _Hook) -> _Hook:
        """Replace values before the other hooks see them, such as "best" by what it stands for.

        The hook returns a mapping from axis to new value, or a list of them to make several cases of one.
        Cases that become equal run once.
        """
        return self._attach("amend", hook)

    def validate(self, hook: _Hook) -> _Hook:
        """Refuse bad input: a ValueError from the hook is shown as one message, and nothing runs.

        The dashboard calls it at each edit of a form, so leave slow checks to `prepare`. It shows the message
        beside the first axis that the message names as a flag, such as `--size`.
        """
        return self._attach("validate", hook)

    def applies(self, hook: _Hook) -> _Hook:
        """Leave out combinations that make no sense.

        The hook returns True to keep the case, False to drop it silently, or the reason why it does not
        apply, which becomes a skipped row.
        """
        return self._attach("applies", hook)

    def requires(self, hook: _Hook) -> _Hook:
        """Skip cases that cannot run here, and tell `headrace list` what is installed.

        The hook returns None, or a text that says what is missing and how to install it.
        """
        return self._attach("requires", hook)

    def process(self, hook: _Hook) -> _Hook:
        """Choose a case's cores, environment and interpreter: the hook returns a `Process`."""
        return self._attach("process", hook, single=True)

    def estimate(self, hook: _Hook) -> _Hook:
        """Say how many seconds one trial will take, roughly, so that a run can show its length beforehand.

        Besides axes, the hook may name `quick`, which says whether this is a `--quick` run.
        """
        return self._attach("estimate", hook, single=True)

    def preload(self, hook: _Hook) -> _Hook:
        """Do slow start-up work once a round, in a process of which each trial is then a fork.

        Besides axes, the hook may name `prepared`, which is what the `prepare` hook gave. Trials find its
        work in module variables. If it leaves threads running, which a fork would lose, each trial gets a
        new process and calls the hook itself.
        """
        return self._attach("preload", hook, single=True)

    def prepare(self, hook: _Prepare) -> _Prepare:
        """Do work that all trials share, once a run and again on `--resume`.

        The hook takes a `Preparation`. What it returns, any JSON value, is `state.prepared` in every trial.
        A ValueError counts as bad input, and any other exception fails the benchmark's cases.

        It may yield the value instead. The rest of it then cleans up after the last trial, and gets 20
        seconds after Ctrl-C or `kill -9`. Its process stays alive meanwhile, and libraries that it shares
        with a trial lower that trial's PSS, so keep its imports light.
        """
        return self._attach("prepare", hook, single=True)

    def conclude(self, hook: _Conclude) -> _Conclude:
        """Say what the results mean, after the last trial.

        The hook takes the benchmark's rows, as `Run.rows` gives them, and returns or yields paragraphs. They
        are stored and shown after the tables. The last is in bold, or else each `Note` of the kind
        "recommendation". `ab` does not call this hook.
        """
        return self._attach("conclude", hook, single=True)

    def _attach(self, role: str, hook: _Hook, *, single: bool = False) -> _Hook:
        for name in parameters(hook) if role in _HOOKS_OF_A_CASE else ():
            if (role, name) not in (("estimate", "quick"), ("preload", "prepared")):
                self._axis(name, f"its {role} hook")
        name = getattr(hook, "__qualname__", "<")
        if is_from_cell(hook) and (single or (name != "_" and "<" not in name)):  # Its cell has run again.
            for place, earlier in enumerate(self._hooks[role]):
                if getattr(earlier, "__qualname__", None) == name:
                    self._hooks[role][place] = hook
                    return hook
        if single and self._hooks[role]:
            raise TypeError(f"{self.name} already has a {role} hook; merge the two")
        self._hooks[role].append(hook)
        return hook

    def _preset_values(self, preset: str, name: str, given: Any) -> list[Any] | Function:
        """As for an axis's own default, a function of other axes stands for what it returns."""
        axis = self._axis(name, f"preset {preset!r}")
        if not callable(given):
            return axis.sweep(given)
        derive: Function = given
        for needed in parameters(derive):
            self._axis(needed, f"preset {preset!r}")
        return derive

    def _checked_form(self, form: object) -> Form:
        if not isinstance(form, Form):
            raise TypeError(f"{self.name}: form= takes an hr.Form(...), not {form!r:.80}")
        folder = Path(inspect.unwrap(self._function).__code__.co_filename).parent
        try:
            return form._checked(self._axes, list(self._presets), folder)
        except ValueError as error:
            raise TypeError(f"{self.name}, its form: {error}") from None

    def _check_page(self, page: object) -> None:
        from headrace.page import Page  # A benchmark without a page does not pay for the import.

        if not isinstance(page, Page):
            raise TypeError(f"{self.name}: page= takes a headrace.page.Page([...]), not {page!r:.80}")
        for declaration in (page, *page.parts):
            user = f"its page's {type(declaration).__name__}"
            for name, role in axes_named(declaration):
                declared = self._axis(name, user).declared
                if role not in (declared.role, "either"):
                    raise TypeError(f"{self.name}: {user} needs {name!r} to be declared with hr.{role}")

    def _axis(self, name: str, user: str) -> Axis:
        if name not in self._axes:
            raise TypeError(f"{self.name}: {user} names {name!r}, but the axes are {', '.join(self._axes)}")
        return self._axes[name]


@overload
def benchmark(function: Function, /) -> Benchmark: ...
@overload
def benchmark(
    *,
    name: str | None = None,
    presets: Presets | None = None,
    page: "Page | None" = None,
    form: Form | None = None,
    example: str = "",
) -> Callable[[Function], Benchmark]: ...
def benchmark(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    presets: Presets | None = None,
    page: "Page | None" = None,
    form: Form | None = None,
    example: str = "",
) -> Benchmark | Callable[[Function], Benchmark]:
    """Make a benchmark of a function that takes a `State` and then its axes.

    Each axis is a parameter whose default is `workload(...)`, `knob(...)` or one plain value. Define the
    function at the top level of a file, or in a notebook's cell.

    Args:
        name: Its name in commands and results; by default the function's.
        presets: Named settings for `--preset`, each a mapping from axis to a value, a list of values or a
            function of other axes. `tune` starts from the one called "tune".
        page: The cards and charts of its results; by default ranked bars, and lines against numeric axes.
        form: The layout of its form on the dashboard.
        example: Flags for the example at the end of its `--help`.
    """
    if function is None:
        return lambda function: Benchmark(function, name, presets, page, form, example)
    return Benchmark(function, name, presets, page, form, example)


def is_from_cell(function: Function) -> bool:
    """Whether it was defined in a notebook or at a prompt, where no other process can import it."""
    script = getattr(sys.modules["__main__"], "__file__", None) or ""
    return getattr(function, "__module__", None) == "__main__" and not script.endswith(".py")


@functools.cache
def parameters(function: Function) -> tuple[str, ...]:
    """The axes that a hook or a derived default asks for."""
    return tuple(inspect.signature(function).parameters)
