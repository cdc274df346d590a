"""Check that each public function, class and method documents its parameters in numpydoc form."""

import inspect
import sys
from collections.abc import Iterator

from numpydoc.validate import validate

import nncde
from nncde import metrics, plots, splits
from nncde.reports.explanation import Explanation
from nncde.reports.validation import Validation

# A docstring and its summary; each parameter, in order, with a type and a description; the result.
CHECKS = {"GL08", "SS01", "PR01", "PR02", "PR03", "PR04", "PR07", "RT01"}
# Users do not call these classes' constructors.
RESULT_CLASSES = (nncde.Distribution, Explanation, Validation)
PARAMETER_CHECKS = {"PR01", "PR02", "PR03"}


def list_public_objects() -> Iterator[object]:
    """Yield the exported functions and classes, and the classes of their results."""
    for module in nncde, metrics, plots:
        yield from (getattr(module, name) for name in module.__all__)
    yield splits.halves
    yield from RESULT_CLASSES


def list_public_paths() -> Iterator[tuple[str, set[str]]]:
    """Yield the dotted path of each public function, class and method, with its checks."""
    for member in list_public_objects():
        if not (inspect.isfunction(member) or inspect.isclass(member)):
            continue
        path = f"{member.__module__}.{member.__qualname__}"
        yield path, CHECKS - PARAMETER_CHECKS if member in RESULT_CLASSES else CHECKS
        if inspect.isclass(member):
            for name, method in inspect.getmembers(member, inspect.isroutine):
                module_name = getattr(method, "__module__", None) or ""
                if not name.startswith("_") and module_name.startswith("nncde"):
                    yield f"{path}.{name}", CHECKS


def main() -> None:
    """Print each violation, and exit with status 1 if there is any."""
    checks_by_path = dict(list_public_paths())
    violations = [
        f"{path}: {code} {message}"
        for path, checks in checks_by_path.items()
        for code, message in validate(path)["errors"]
        if code in checks
    ]
    print(*violations, sep="\n")
    print(f"{len(checks_by_path)} public docstrings, {len(violations)} violations.")
    sys.exit(1 if violations else 0)


if __name__ == "__main__":
    main()
