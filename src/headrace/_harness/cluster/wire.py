"""Orders and messages as lines of JSON."""

import dataclasses
import json
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from headrace._harness.executor import TrialSpec
from headrace._harness.process import Launch, Message
from headrace._harness.target import Target


def line(kind: str, **fields: Any) -> str:
    return json.dumps({"kind": kind, **fields}, default=_plain)


def message(text: str) -> Message:
    """Anything but a message is the output of an agent that crashes."""
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    return found if isinstance(found, dict) and "kind" in found else {"kind": "output", "text": text}


def spec(fields: Message) -> TrialSpec:
    parts: Message = {"target": Target(**fields["target"]), "launch": Launch(**fields["launch"])}
    return TrialSpec(**fields | parts)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        return vars(value)
    raise TypeError(f"{value!r} cannot travel")
