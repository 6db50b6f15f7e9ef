"""Machine code on disk. Whatever is wrong with the cache only costs a compilation."""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from leastwise.atomic import replacing
from leastwise.errors import FileError

_SEAL = sha256().digest_size


def read(key: str) -> bytes | None:
    """The code that was stored under this key, if it is whole and nobody else could alter it."""
    with suppress(OSError, RuntimeError):
        path = _path(key)
        if _is_private(path.parent) and path.is_file():
            with path.open("rb") as stream:
                # The open file is the one to judge, since its name may have moved meanwhile.
                if _is_ours_alone(os.fstat(stream.fileno())):
                    seal, code = stream.read(_SEAL), stream.read()
                    return code if seal == _sealed(key, code) else None
    return None


def write(key: str, code: bytes) -> None:
    with suppress(OSError, RuntimeError, FileError):
        path = _path(key)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(path.parent):
            path.unlink(missing_ok=True)  # it may be a link, or lend the new file its mode
            with replacing(path) as stream:
                os.chmod(stream.name, 0o600)
                stream.write(_sealed(key, code) + code)


def _path(key: str) -> Path:
    """It raises RuntimeError for a user with no home."""
    name = sha256(key.encode()).hexdigest()[:32]
    if chosen := os.environ.get("LEASTWISE_KERNELS"):
        return Path(chosen, name)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual, "leastwise", name)


def _sealed(key: str, code: bytes) -> bytes:
    return sha256(key.encode() + code).digest()


def _is_private(folder: Path) -> bool:
    if sys.platform == "win32":  # its modes say nothing, but a user's profile is private
        return folder.resolve().is_relative_to(Path.home().resolve())
    return _is_ours_alone(folder.stat())


def _is_ours_alone(status: os.stat_result) -> bool:
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
