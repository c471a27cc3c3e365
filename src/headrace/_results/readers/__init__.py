"""Other tools' result files, recognised by content. A format is one module and one line below."""

from collections import Counter
from typing import Any

from pydantic import ValidationError

from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.readers import google_benchmark, hyperfine, nvbench, pyperf, pytest_benchmark
from headrace._results.readers.reader import Reader
from headrace._results.run import Origin, Run

READERS: dict[str, Reader] = {
    "nvbench": nvbench,
    "Google Benchmark": google_benchmark,
    "pytest-benchmark": pytest_benchmark,
    "pyperf": pyperf,
    "hyperfine": hyperfine,
}


def read_foreign(document: Any) -> Run:
    """Converts another tool's JSON to a run. Raises InputError with the cause."""
    for tool, reader in READERS.items():
        try:
            if isinstance(document, dict) and reader.recognises(document):
                hardware = {fact: str(value) for fact, value in reader.hardware(document).items() if value}
                cases = _distinct(list(reader.cases(document)))
                provenance = dict(vars(reader.provenance(document)))
                origin = Origin(tool=tool, hardware=hardware, python=provenance.pop("python"))
                return Run(origin=origin, cases=cases, **provenance)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"damaged {tool} file: {error} is missing") from None
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"damaged {tool} file: {'.'.join(map(str, first['loc']))}: {first['msg']}"
            ) from None
        except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError) as error:
            raise InputError(f"damaged {tool} file: a value has the wrong type ({error})") from None
    raise InputError(f"not a result file of Headrace, {', '.join(READERS)}")


def _distinct(cases: list[Case]) -> list[Case]:
    """A case that comes again gets the axis `occurrence`, so that it is matched in order and never lost."""
    seen = Counter[str]()
    for place, case in enumerate(cases):
        key = case.key
        seen[key] += 1
        if seen[key] > 1:
            cases[place] = case.model_copy(update={"workload": case.workload | {"occurrence": seen[key]}})
    return cases
