"""A user's own function as a check."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from evalstream.errors import BadInput
from evalstream.model import checks
from evalstream.model.run import Verdict
from evalstream.model.transcript import Transcript
from evalstream.scoring.finding import Finding, Rule, Setting
from evalstream.scoring.time_limit import TimeLimit


def load_function(reference: str, folder: Path | None) -> Callable[..., Any]:
    """Import `module:name` from the folder of the file that named it. No request may choose either."""
    module, _, name = reference.partition(":")
    if folder:
        _refuse_if_hidden(module.partition(".")[0], folder)
        # First, since an earlier file's folder may hold a module of the same name.
        sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
        importlib.invalidate_caches()
    try:
        function: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise BadInput(f"{reference} is not a function")
    return function  # type: ignore[no-any-return]


def _refuse_if_hidden(package: str, folder: Path) -> None:
    """Python keeps one module of each name, so the folder's may be hidden by another that came first."""
    own = next((p for p in (folder / package / "__init__.py", folder / f"{package}.py") if p.is_file()), None)
    if own and package in sys.modules:
        loaded = getattr(sys.modules[package], "__file__", None)
        if not loaded or Path(loaded).resolve() != own.resolve():
            raise BadInput(f"cannot load {own}: another module is already named {package!r}; rename it")


def load_check(config: checks.PythonCheck, folder: Path | None) -> Callable[[Transcript], Any]:
    if folder is None:
        raise BadInput(f"{config.function} is not loaded, because no local file names it")
    function = load_function(config.function, folder)
    if inspect.iscoroutinefunction(function):
        raise BadInput(f"{config.function} is async; a check must be a plain function")
    return function


def python(config: checks.PythonCheck, setting: Setting) -> Rule:
    function, limit = load_check(config, setting.source_dir), TimeLimit()

    def rule(transcript: Transcript) -> Finding:
        # A copy, so that nothing the function does to it reaches other checks or the store.
        answer = limit.call(function, msgspec.convert(msgspec.to_builtins(transcript), Transcript))
        passed, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(passed, bool) and passed is not None:
            raise TypeError(
                f"returned {type(passed).__name__}, not True, False, None or (one of those, reason)"
            )
        verdict: Verdict = "SUSPECT" if passed is None else "PASS" if passed else "FAIL"
        return verdict, setting.show(str(reason or f"{config.function} returned {passed}."), 1000), ()

    return rule
