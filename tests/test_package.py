"""The package's public names, as Python and as type checkers see them, and its structure."""

import ast
import graphlib
from collections import Counter
from importlib import import_module
from pathlib import Path

import stillscene

ROOT = Path(stillscene.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text("utf-8"))
    )
    for path in ROOT.rglob("*.py")
}


def test_the_stub_declares_exactly_the_public_names():
    stub = ast.parse(Path(stillscene.__file__).with_suffix(".pyi").read_text())
    declared = {
        alias.asname: getattr(import_module(node.module), alias.name)
        for node in stub.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert declared == {name: getattr(stillscene, name) for name in stillscene.__all__}


def imported_by(tree):
    """Yield the package's modules that one imports anywhere, even lazily or only for types."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    imports = {name: MODULES.keys() & imported_by(tree) for name, tree in MODULES.items()}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == MODULES.keys()


def test_no_class_name_is_used_twice():
    classes = (node for tree in MODULES.values() for node in tree.body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
