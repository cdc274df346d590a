"""The source files and package versions that a result depends on, found without importing them."""

import ast
import hashlib
import importlib
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import nncde
from workflow.engine.storage.hashing import compute_key

_PROJECT_PACKAGES = "nncde", "baselines", "workflow"
# The project imports these inside functions that no fit calls.
_OPTIONAL_MODULES = "nncde.metrics", "nncde.plots", "nncde.reports", "nncde.curves.drawing"
_DOTTED_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+")


@dataclass(frozen=True)
class SourceFile:
    path: Path
    sha256: str
    is_user_code: bool  # neither part of this project nor of an installed package


@dataclass
class Dependencies:
    files: dict[str, SourceFile] = field(default_factory=dict)  # by module name
    packages: set[str] = field(default_factory=set)  # installed, by import name

    @property
    def versions(self) -> dict[str, str]:
        names = {name for package in self.packages for name in _map_packages().get(package, ())}
        return {name: get_version(name) for name in sorted(names)}

    @property
    def user_hashes(self) -> dict[str, str]:
        return {name: file.sha256 for name, file in self.files.items() if file.is_user_code}

    def compute_key(self) -> str:
        return compute_key({name: file.sha256 for name, file in self.files.items()}, self.versions)


@cache
def _map_packages() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


@cache
def get_version(distribution_name: str) -> str:
    return importlib.metadata.version(distribution_name).partition("+")[0]


def get_module_name(dotted_path: str) -> str:
    """Return the module of ``module.name`` or ``module:name``."""
    return dotted_path.partition(":")[0] if ":" in dotted_path else dotted_path.rpartition(".")[0]


def list_dotted_modules(texts: Iterable[object]) -> list[str]:
    """List the modules of those strings in `texts` that have the form of a dotted path."""
    return [
        get_module_name(text)
        for text in texts
        if isinstance(text, str) and _DOTTED_PATH.fullmatch(text)
    ]


def _get_package(module: str) -> str:
    return module.partition(".")[0]


def _walk_project_module(
    node: ast.AST, is_deferred: bool = False
) -> Iterator[tuple[ast.AST, bool]]:
    """Yield the statements that can run, each with whether it is inside a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield child, is_deferred
            yield from _walk_project_module(
                child, is_deferred or isinstance(child, ast.FunctionDef)
            )


def _resolve_export(name: str) -> str:
    """Return the module behind ``from nncde import name``, which `nncde` imports on first use."""
    return f"nncde.{nncde._MODULE_BY_NAME.get(name, name)}"


@cache
def _list_imports(source: bytes, module: str, is_package: bool) -> list[str]:
    """List the names that `source` imports. Those that are not modules are filtered out later."""
    tree = ast.parse(source, module)
    names = []
    # After `import nncde`, any of the names that it lists under TYPE_CHECKING may be used.
    if _get_package(module) in _PROJECT_PACKAGES and module != "nncde":
        nodes = list(_walk_project_module(tree))
    else:
        nodes = [(node, False) for node in ast.walk(tree)]
    if _get_package(module) not in ("nncde", "workflow"):
        constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        names += list_dotted_modules(constants)
    parent = module if is_package else module.rpartition(".")[0]
    for node, is_deferred in nodes:
        imported = []
        if isinstance(node, ast.Import):
            imported = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module == "nncde":
            imported = [_resolve_export(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (parent or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            imported = [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        if not (is_deferred and any(name.startswith(_OPTIONAL_MODULES) for name in imported)):
            names += imported
    return names


class SourceIndex:
    """Finds modules. Each file is read once, so an instance is a snapshot of the code."""

    def __init__(self) -> None:
        importlib.invalidate_caches()
        self.find_module = cache(self._find_module)
        self.find_dependencies = cache(self._find_dependencies)
        self._read_source = cache(Path.read_bytes)

    def _find_module(self, module: str) -> Path | None:
        package, *submodules = module.split(".")
        if package == "__main__":
            return None
        spec = importlib.util.find_spec(package)
        if spec is None:
            return None
        if not submodules:
            return Path(spec.origin) if spec.origin and spec.has_location else None
        for directory in spec.submodule_search_locations or ():
            stem = Path(directory, *submodules)
            for path in stem / "__init__.py", stem.with_suffix(".py"):
                if path.is_file():
                    return path
        return None

    def _find_dependencies(self, *modules: str) -> Dependencies:
        """Follow the imports of `modules`. Other installed packages count by their version."""
        followed_packages = {*_PROJECT_PACKAGES, *map(_get_package, modules)}
        dependencies, pending = Dependencies(), list(modules)
        while pending:
            module = pending.pop()
            path, package = self.find_module(module), _get_package(module)
            if path is None or module in dependencies.files:
                continue
            is_project = package in _PROJECT_PACKAGES
            is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
            if package in sys.stdlib_module_names and path.is_relative_to(sys.base_prefix):
                continue
            if is_installed and not is_project:
                dependencies.packages.add(package)
                if package not in followed_packages:
                    continue
            source = self._read_source(path)
            is_user_code = not (is_project or is_installed)
            sha256 = hashlib.sha256(source).hexdigest()
            dependencies.files[module] = SourceFile(path, sha256, is_user_code)
            if path.suffix == ".py":
                pending += _list_imports(source, module, path.name == "__init__.py")
            if is_user_code and "." in module:
                pending.append(module.rpartition(".")[0])  # importing runs its `__init__.py`
        return dependencies
