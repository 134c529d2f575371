"""The source files that a stage runs, found by following its imports."""

import ast
from functools import cache

from emb3dm.files import PACKAGE, digest, file_digest

MODULE = "stages/{}.py"
NOT_IMPORTED = {
    "evaluation/report.py": ["evaluation/report.html"],
    "registry/packaging.py": ["registry/pyfunc.py"],
}
"""Files that a module uses by their path."""


@cache
def _uses(file: str) -> list[str]:
    if not file.endswith(".py"):
        return []
    modules = []
    for node in ast.walk(ast.parse((PACKAGE / file).read_bytes())):
        if isinstance(node, ast.ImportFrom):
            modules += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
    files = ("/".join(name.split(".")[1:]) + ".py" for name in modules if name.startswith("emb3dm."))
    return [*(name for name in files if (PACKAGE / name).is_file()), *NOT_IMPORTED.get(file, [])]


def _with_imports(*files: str) -> list[str]:
    found, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _uses(file)
    return sorted(found)


def source_files(stage: str) -> list[str]:
    """Paths within the package, sorted."""
    return _with_imports(MODULE.format(stage))


def imports_digest(*files: str) -> str:
    return digest({file: file_digest(PACKAGE / file) for file in _with_imports(*files)})


def code_digest(*stages: str) -> str:
    return imports_digest(*map(MODULE.format, stages))
