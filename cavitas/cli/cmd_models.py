from typing import Annotated

import typer

import cavitas
from cavitas.cli.common import JsonFlag, print_json


def command(name: Annotated[str | None, typer.Argument()] = None, as_json: JsonFlag = False) -> None:
    """List the built-in models, or print one's file to start from."""
    found = cavitas.models(name)
    if not as_json:
        print(str(found).rstrip())
    elif name is None:
        print_json(models=found)
    else:
        print_json(name=name, text=found)
