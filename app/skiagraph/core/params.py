"""Parameters, declared once. Controls, options, validation and saved state all derive from them."""

import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from skiagraph.core.errors import ParameterError, note


@dataclass(frozen=True)
class Unit:
    symbol: str


@dataclass(frozen=True)
class Slider:
    """The useful range, where the valid one is wider or open. The number field goes beyond it."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Group:
    """The folded section that holds the control. Without it, the control is a main one."""

    title: str


@dataclass(frozen=True)
class Only:
    """The value has an effect only while `test(params)` holds. Otherwise its control is hidden."""

    test: Callable[[Any], bool]
    needs: str
    """Ends the sentence "It has no effect without ..."."""
    refused: bool = False
    """To give the value in vain is an error, and not only worth a warning."""


@dataclass(frozen=True)
class Look:
    """The value changes how a picture is displayed, so changing it renders nothing."""


@dataclass(frozen=True)
class ViewOnly:
    """The value changes what the panes show, but not the workspace's result. `Look` implies it."""


@dataclass(frozen=True)
class OfData:
    """The value suits one set of data, and goes back to its default when another is opened."""


@dataclass(frozen=True)
class Input:
    """The value is the path of a further input, which the renderer takes, loaded, by this `name`."""

    name: str
    package: str
    """The one that defines its kind of data."""
    options: str = ""
    """The field, itself a model, that holds the options for reading it."""
    fixed: tuple[tuple[str, Any], ...] = ()
    """Options that it is always read with."""


@dataclass(frozen=True)
class Custom:
    """No control or option is generated: the panel and the command deal with the value themselves."""


class Params(BaseModel):
    """An immutable, validated set of parameters. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
    left_to_chance: ClassVar[tuple[str, ...]] = ()
    """Fields whose values were drawn, not given, so that a result made with any other serves as well."""

    @classmethod
    def create(cls, **values: Any) -> Self:
        """Like the constructor, but a bad value raises a one-line `ParameterError`."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise ParameterError(explain(error)) from None

    def replace(self, **changes: Any) -> Self:
        return self.create(**{**self.__dict__, **changes})

    def for_other_data(self) -> Self:
        fields = specs(type(self)).values()
        return self.replace(**{spec.name: spec.default for spec in fields if spec.of_data})

    def changed(self, *, view: bool = False) -> dict[str, Any]:
        """The fields that differ from their defaults and have an effect on the result, or on a `view`."""
        values, given = self.__dict__, self.model_fields_set
        return {
            name: values[name]
            for name, spec in specs(type(self)).items()
            if name in given
            and values[name] != spec.default
            and (view or not spec.view_only)
            and (spec.only is None or spec.only.test(self))
        }

    def check_effect(self, given: Iterable[str], spelled: Callable[[str], str] = str) -> None:
        """Tell a script or a command of the options that it gave in vain."""
        fields = specs(type(self))
        for name in given:
            spec = fields[name]
            only, usual = spec.only, getattr(self, name) == spec.default
            if only is None or only.test(self):
                continue
            message = (
                f"{spelled(spec.input.name if spec.input else name)} has no effect without {only.needs}."
            )
            if only.refused and not usual:
                raise ParameterError(message)
            if not usual:
                note(message)

    def check_effect_with(self, **automatic: Any) -> None:
        """The same, once it is known what some automatic values come to."""
        if changed := [name for name in self.changed() if specs(type(self))[name].only]:
            self.model_copy(update=automatic).check_effect(changed)

    def renders_like(self, other: Self) -> bool:
        """Whether the two differ in `Look` fields at most."""
        return all(
            spec.look or getattr(self, name) == getattr(other, name)
            for name, spec in specs(type(self)).items()
        )


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    name = ".".join(str(part) for part in first["loc"])
    if first["type"] == "extra_forbidden":
        return f"There is no parameter {name!r}."
    if first["type"] == "missing":
        return f"{name} is missing."
    cause = first["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
    return f"{name} cannot be {first['input']!r:.60}: {cause}." if name else f"{cause}."


Kind = Literal["float", "int", "bool", "choice", "text", "vector", "custom"]


@dataclass(frozen=True)
class Spec:
    """What a control or an option needs to know about one field."""

    name: str
    label: str
    help: str
    kind: Kind
    default: Any
    has_default: bool
    optional: bool  # None is allowed, and means automatic
    choices: tuple[Any, ...]
    item_types: tuple[type, ...]  # of a vector
    low: float | None
    high: float | None
    slider: Slider | None
    unit: str
    group: str
    only: Only | None
    look: bool
    view_only: bool
    of_data: bool
    input: Input | None

    @property
    def is_size(self) -> bool:
        """A width and a height in pixels, which commands write as WxH."""
        return self.unit == "px" and self.item_types == (int, int)


@cache
def specs(model: type[Params]) -> dict[str, Spec]:
    return {name: _spec(name, field) for name, field in model.model_fields.items()}


def _spec(name: str, field: FieldInfo) -> Spec:
    annotation, marks = field.annotation, list(field.metadata)
    members = get_args(annotation) if get_origin(annotation) in (Union, types.UnionType) else ()
    optional = len(members) == 2 and type(None) in members
    if optional:
        annotation = next(member for member in members if member is not type(None))
    annotation = _unwrap(annotation, marks)
    kind = "custom" if any(isinstance(item, Custom | Input) for item in marks) else _kind(annotation)
    item_types = tuple(_unwrap(item, marks) for item in get_args(annotation)) if kind == "vector" else ()

    def mark(wanted: type) -> Any:
        return next((item for item in marks if isinstance(item, wanted)), None)

    def bound(*attributes: str) -> float | None:
        return next((getattr(item, key) for item in marks for key in attributes if hasattr(item, key)), None)

    low, high = bound("ge", "gt"), bound("le", "lt")
    whole_range = Slider(low, high) if low is not None and high is not None else None
    return Spec(
        name=name,
        label=field.title or name.removesuffix("_mm").removesuffix("_m").replace("_", " ").capitalize(),
        help=" ".join((field.description or "").split()),
        kind=kind,
        default=None if field.is_required() else field.get_default(call_default_factory=True),
        has_default=not field.is_required(),
        optional=optional,
        choices=get_args(annotation) if kind == "choice" else (),
        item_types=item_types,
        low=low,
        high=high,
        slider=mark(Slider) or whole_range,
        unit=mark(Unit).symbol if mark(Unit) else "",
        group=mark(Group).title if mark(Group) else "",
        only=mark(Only),
        look=Look() in marks,
        view_only=Look() in marks or ViewOnly() in marks,
        of_data=OfData() in marks,
        input=mark(Input),
    )


def _unwrap(annotation: Any, marks: list[Any]) -> Any:
    """The type inside `Annotated`, whose marks are added to `marks`."""
    if get_origin(annotation) is not Annotated:
        return annotation
    inner, *extras = get_args(annotation)
    for extra in extras:
        marks.extend(extra.metadata if isinstance(extra, FieldInfo) else [extra])
    return inner


def _kind(annotation: Any) -> Kind:
    if get_origin(annotation) is Literal:
        return "choice"
    if get_origin(annotation) is tuple and all(_unwrap(i, []) in (int, float) for i in get_args(annotation)):
        return "vector"
    scalars: dict[Any, Kind] = {float: "float", int: "int", bool: "bool", str: "text"}
    return scalars.get(annotation, "custom")


Route = tuple[str | int, ...]
"""The way to a nested model: field names, and indices into tuples."""


def get_in(value: Any, route: Route) -> Any:
    for step in route:
        value = value[step] if isinstance(step, int) else getattr(value, step)
    return value


def replace_in(value: Any, route: Route, changes: dict[str, Any]) -> Any:
    """A copy of `value` in which the model at `route` has the `changes`."""
    if not route:
        return value.replace(**changes)
    step = route[0]
    inner = replace_in(get_in(value, (step,)), route[1:], changes)
    if isinstance(step, int):
        return (*value[:step], inner, *value[step + 1 :])
    return value.replace(**{step: inner})
