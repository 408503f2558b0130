"""Optional dependencies."""

import importlib
from typing import Any


def load_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f'this needs {package}; in your clone of distkit, run: pip install ".[{extra}]"') from error
