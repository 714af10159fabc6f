"""Weighs git's objects before git unfolds them: a few hundred bytes can stand for terabytes, or a billion files."""

import io
import re
import zlib
from collections.abc import Iterable
from functools import cache

from pipeline.git import GitFailed, Objects

# What an agent may leave. Past these it is build output, and reading it would take too much memory.
MAX_GROWTH_BYTES = 10 * 1024 * 1024
MAX_CHANGED_BYTES = 50 * 1024 * 1024
MAX_NEW_FILES = 5000

MAX_UNPACKED_BYTES = 256 * 1024 * 1024
MAX_PATHS = 500_000
MAX_PATH_BYTES = 100 * 1024 * 1024
MAX_FOLDER_DEPTH = 100
TOO_MANY_PATHS = f"more files, longer names or deeper folders than the limits allow ({MAX_PATHS:,} files and folders)"

_OFFSET_DELTA, _REFERENCE_DELTA = 6, 7
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]*)\0(.{20})", re.S)


def unpacks_within_limit(bundle: bytes) -> bool:
    """Whether the sizes that the pack declares are within the limit. git enforces them; see gitformat-pack(5)."""
    pack = io.BytesIO(bundle.partition(b"\n\n")[2])
    total = 0
    try:
        for _ in range(int.from_bytes(pack.read(12)[8:])):
            header = _read_number(pack)
            kind, size = header >> 4 & 7, header >> 7 << 4 | header & 15
            total += max(size, 256)  # Even an empty object costs memory.
            if total > MAX_UNPACKED_BYTES:
                return False
            if kind == _OFFSET_DELTA:
                _read_number(pack)
            elif kind == _REFERENCE_DELTA:
                pack.read(20)
            start = io.BytesIO(_inflate(pack, size) + bytes(2))  # Only the pack's own end may stop the count.
            if kind in (_OFFSET_DELTA, _REFERENCE_DELTA):
                _read_number(start)  # The size of its base.
                total += _read_number(start)
    except EOFError:
        pass  # All that is there has been weighed, and git refuses a pack that is cut off.
    except (ValueError, zlib.error):
        raise GitFailed("its bundle is garbled.") from None
    return total <= MAX_UNPACKED_BYTES


def _read_bytes(stream: io.BytesIO, size: int) -> bytes:
    if found := stream.read(size):
        return found
    raise EOFError


def _read_number(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        (byte,) = _read_bytes(stream, 1)
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError


def _inflate(pack: io.BytesIO, size: int) -> bytes:
    """Moves past one object, and gives its first bytes."""
    inflater, start = zlib.decompressobj(), b""
    while not inflater.eof:
        content = inflater.decompress(_read_bytes(pack, 4096))
        start, size = (start + content[:20])[:20], size - len(content)
        if size < 0:
            raise ValueError
    pack.seek(-len(inflater.unused_data), io.SEEK_CUR)
    return start


def lists_within_limit(objects: Objects, commit: str) -> bool:
    """Whether the commit's paths are within the limits. A tree that stands under many names is read only once."""
    ids = objects.git("rev-list", "--objects", "--no-object-names", "--filter=blob:none", f"{commit}^{{tree}}")
    if total_size(objects, ids.decode().split()) > MAX_PATH_BYTES:
        return False
    stream, trees = io.BytesIO(objects.git("cat-file", "--batch", stdin=ids)), {}
    while about := stream.readline().split():
        trees[about[0].decode()] = stream.read(int(about[2]) + 1)

    @cache
    def weigh(tree: str, depth: int) -> tuple[int, int]:
        paths, characters = 0 if depth <= MAX_FOLDER_DEPTH else MAX_PATHS + 1, 0
        for entry in _TREE_ENTRY.finditer(trees[tree]):
            if paths > MAX_PATHS:
                break
            below, length = weigh(entry[3].hex(), depth + 1) if entry[3].hex() in trees else (0, 0)
            paths += 1 + below
            characters += (len(entry[2]) + 1) * (1 + below) + length
        return paths, characters

    paths, characters = weigh(next(iter(trees)), 0) if trees else (0, 0)
    return paths <= MAX_PATHS and characters <= MAX_PATH_BYTES


def total_size(objects: Objects, ids: Iterable[str]) -> int:
    """The size of these objects together. One that git does not hold, such as a submodule's commit, counts as 0."""
    request = "".join(f"{each}\n" for each in ids).encode()
    sizes = objects.git("cat-file", "--batch-check=%(objectsize)", stdin=request).splitlines()
    return sum(int(size) for size in sizes if size.isdigit())
