"""Digests of the things that a result depends on: files and code."""

import ast
import hashlib
import json
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from analysis.files import file_sha256, replacing, sweep_scratch

PACKAGE_PARENT = Path(__file__).parents[2]
# A file this fresh could change again without its time stamp moving.
SETTLED_AFTER_S = 2.0


def digest(description: object) -> str:
    """A key for any JSON value."""
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()[:32]


def file_checksum(path: Path, memo_folder: Path) -> str:
    """A file's SHA-256, read again only when the file system says that it was touched."""
    status = path.stat()
    identity = [str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    sweep_scratch(memo_folder)  # even if no memo is left to write
    memo = memo_folder / digest(identity)
    if memo.exists() and len(checksum := memo.read_text(errors="replace")) == 64:
        return checksum
    settled = time.time() - status.st_ctime > SETTLED_AFTER_S
    checksum = file_sha256(path)
    if settled:
        with suppress(OSError), replacing(memo) as scratch:  # a full cache can still be read
            scratch.write_text(checksum)
    return checksum


@cache
def code_version(module: str) -> str:
    """A digest of the source of `module` and of all that it imports from `analysis`."""
    sources: dict[str, str] = {}
    waiting = [module, "analysis.cache.storage"]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    return digest(sorted(sources.items()))


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    stem = PACKAGE_PARENT.joinpath(*name.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():  # an imported function or class, not a module
        return "", []
    source = path.read_text(encoding="utf-8")
    imported: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return digest(source), [name for name in imported if name.startswith("analysis.")]
