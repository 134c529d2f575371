"""Reading, overriding and writing `params.yaml`."""

import copy
import difflib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emb3dm.config.presets import PRESETS
from emb3dm.config.schema import Params
from emb3dm.errors import UserError, listing
from emb3dm.files import read_text


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """YAML 1.2, as DVC reads it: `5e-5` is a number."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        raise UserError(f"{origin} is not valid YAML: {error}") from error


def _explain(schema: type[BaseModel], error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        section: Any = schema
        for name in error["loc"][:-1]:
            section = get_args(section)[0] if isinstance(name, int) else section.model_fields[name].annotation
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), section.model_fields, 1)
        return f"{key}: no such parameter" + (f"; did you mean {close[0]}?" if close else "")
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return f"{key or 'the file'}: {error['msg']}, not {error['input']!r}"


def validated[Schema: BaseModel](schema: type[Schema], values: Any, overrides: Iterable[str] = ()) -> Schema:
    """`values` with each `section.key=value` applied, checked."""
    values = copy.deepcopy(values)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UserError(f"{override!r} is not of the form section.key=value")
        *sections, name = key.strip().split(".")
        section = values
        for part in sections:
            section = section.setdefault(part, {}) if isinstance(section, dict) else None
        if not isinstance(section, dict):
            raise UserError(f"{key}: no such parameter")
        section[name] = parse_yaml(text, key)
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise UserError(f"bad parameters:\n{listing([_explain(schema, each) for each in error.errors()])}") from None


def preset(name: str, overrides: Iterable[str] = ()) -> Params:
    if name not in PRESETS:
        raise UserError(f"there is no preset {name!r}; choose one of {', '.join(PRESETS)}")
    return validated(Params, validated(Params, PRESETS[name]).model_dump(), overrides)


def parse_params(text: str | bytes, origin: str, overrides: Iterable[str] = ()) -> Params:
    return validated(Params, parse_yaml(text, origin), overrides)


def read_params(path: Path, overrides: Iterable[str] = ()) -> Params:
    return parse_params(read_text(path), str(path), overrides)


def _lines(section: BaseModel, indent: str) -> Iterator[str]:
    for name, value in section:
        if isinstance(value, BaseModel):
            yield f"{indent}{name}:" if indent else f"\n{name}:"
            yield from _lines(value, indent + "  ")
        else:
            setting = f"{indent}{name}: {json.dumps(value, ensure_ascii=False)}"
            yield f"{setting:<28}  # {type(section).model_fields[name].description}"


def to_yaml(params: Params) -> str:
    """Every parameter, with its meaning beside it."""
    return "\n".join(_lines(params, "")).lstrip() + "\n"
