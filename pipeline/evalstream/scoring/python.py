"""A user's own function as a check."""

import importlib
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from evalstream.errors import BadInput
from evalstream.model import checks
from evalstream.model.transcript import Transcript
from evalstream.scoring.finding import Finding, Rule, Setting, shorten


def load_function(reference: str, folder: Path | None) -> Callable[..., Any]:
    """Import `module:name` from the folder of the file that named it. No request may choose either."""
    module, _, name = reference.partition(":")
    if folder and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
    try:
        function: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise BadInput(f"{reference} is not a function")
    return function  # type: ignore[no-any-return]


def python(config: checks.PythonCheck, setting: Setting) -> Rule:
    function = load_function(config.function, setting.source_dir)

    def rule(transcript: Transcript) -> Finding:
        answer = function(transcript)
        passed, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(passed, bool) and passed is not None:
            raise TypeError(
                f"returned {type(answer).__name__}, not True, False, None or (one of those, reason)"
            )
        text = str(reason).encode(errors="replace").decode() or f"{config.function} returned {passed}."
        return (
            "SUSPECT" if passed is None else "PASS" if passed else "FAIL",
            shorten(setting.masker.text(text), 1000),
            (),
        )

    return rule
