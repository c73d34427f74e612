"""Models from TOML files. The built-in models are such files."""

import os
import re
import tomllib
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from derive.cavity.model import CavityModel
from derive.errors import InputError, suggestion
from derive.fields import check_keys
from derive.online.model import OnlineModel

Model = CavityModel | OnlineModel
ModelLike = Model | str | os.PathLike[str]

_CAVITY_KEYS = ("loss", "activation", "label", "teacher")
_ONLINE_KEYS = ("machine", "modulation")


@lru_cache(maxsize=1)
def builtin_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.toml"))}


def load(model: ModelLike) -> Model:
    """The model itself, the built-in of that name, or the model in that file."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"a model is a built-in name, a path, a CavityModel or an OnlineModel, not {model!r}"
        )
    path = builtin_files().get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.suffix and not os.path.exists(path):
        known = [f"{model}.toml"] if os.path.exists(f"{model}.toml") else builtin_files()
        raise InputError(f"no built-in model or file named '{model}'; {suggestion(str(model), known)}")
    return _from_text(read_text(path), path)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def toml_table(text: str, path: Path) -> dict[str, Any]:
    """Decimals stay exact. A no-break space, as pasted from a page, is a space."""
    try:
        return tomllib.loads(text.replace("\xa0", " "), parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        found = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(found[1]) - 1].strip() if found else ""
        hint = (
            '; expressions go in "straight quotes"' if "=" in line and "overwrite" not in str(error) else ""
        )
        raise InputError(f"{path} is not valid TOML: {error} {line[:60]!r}{hint}") from None


@lru_cache(maxsize=64)
def _from_text(text: str, path: Path) -> Model:
    table = toml_table(text, path)
    try:
        check_keys(table, (*_CAVITY_KEYS, *_ONLINE_KEYS, "parameters", "name"), "the model")
        online = any(key in table for key in _ONLINE_KEYS)
        if online and any(key in table for key in _CAVITY_KEYS):
            raise InputError("a model has either a machine (online) or a loss and teacher (cavity), not both")
        return (OnlineModel if online else CavityModel)(**{"name": path.stem, **table})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
