"""Checked, frozen records that store only the fields they were given.

A large run has a million trials and measurements. A pydantic model copies every default into each of them and
keeps a set of the names that were given, which triples the time to load and doubles the memory. Here pydantic
checks the same fields as a dictionary, that dictionary becomes the record's `__dict__`, and the defaults stay
on the class.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, ClassVar, Self, dataclass_transform

from pydantic import GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class SparseRecord:
    """Declare fields as in a dataclass. As in `Record`, unknown keys are ignored and NaN is refused."""

    _adapter: ClassVar[TypeAdapter[Any]]

    def __init_subclass__(cls) -> None:
        record: Any = dataclass(frozen=True, init=False, kw_only=True)(cls)
        for each in fields(record):
            if each.default_factory is not MISSING:
                setattr(cls, each.name, _MadeOnFirstUse(each.name, each.default_factory))
        cls._adapter = TypeAdapter(cls)

    def __init__(self, **given: Any) -> None:
        self._adapter.validator.validate_python(given, self_instance=self)

    @classmethod
    def model_validate(cls, given: Any) -> Self:
        """From a dictionary, as for a pydantic model. Raises `ValidationError`."""
        record: Self = cls._adapter.validate_python(given)
        return record

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        checks = {
            each.name: core_schema.typed_dict_field(
                handler.generate_schema(each.type), required=each.default is each.default_factory is MISSING
            )
            for each in fields(source)
        }
        config = core_schema.CoreConfig(allow_inf_nan=False)
        given = core_schema.typed_dict_schema(checks, config=config)
        # A dataclass's schema takes the record's `__dict__` and the arguments of `__post_init__`.
        parts = core_schema.no_info_after_validator_function(lambda checked: (checked, None), given)
        return core_schema.dataclass_schema(cls, parts, list(checks), config=config, ref=cls.__qualname__)


@dataclass(frozen=True)
class _MadeOnFirstUse:
    """The default of a list or a dictionary, which records must not share."""

    name: str
    make: Callable[[], Any]

    def __get__(self, record: object, owner: type) -> Any:
        return self if record is None else vars(record).setdefault(self.name, self.make())
