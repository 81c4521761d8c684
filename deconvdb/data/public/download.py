"""Bring a pinned file into the cache, from its host or from a mirror."""

import hashlib
import logging
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from deconvdb.data.public.catalogue import HOST, PinnedFile
from deconvdb.errors import InputError

_TIMEOUT_SECONDS = 30


def data_folders() -> list[Path]:
    return [Path(folder).expanduser() for folder in os.environ.get("DECONVDB_DATA", "").split(os.pathsep) if folder]


def cache_folder() -> Path:
    if chosen := os.environ.get("DECONVDB_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "deconvdb"


def fetch_file(name: str, file: PinnedFile) -> Path:
    """The cached copy of a file of the set `name`, fetched if it is absent or damaged."""
    cached = cache_folder() / file.path
    origin = _origin(file)
    try:
        if not cached.is_file() or hashlib.sha256(cached.read_bytes()).hexdigest() != file.sha256:
            _retrieve(origin, file, cached)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} could not be fetched from {_without_password(str(origin))}: {_reason(error)}. "
            f"Download {file.url} and put it at {cached}, or set DECONVDB_MIRROR to a folder or URL that has "
            f"{file.path}."
        ) from error
    return cached


def _origin(file: PinnedFile) -> Path | str:
    """The file in the mirror if one is set; else in a data folder's `origin`, or at the host."""
    mirror = os.environ.get("DECONVDB_MIRROR", "")
    if mirror.startswith(("http://", "https://")):
        return f"{mirror.rstrip('/')}/{file.path}"
    if mirror:
        folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file://") else mirror
        return Path(folder).expanduser() / file.path
    copies = (folder / "origin" / file.path for folder in data_folders())
    return next((copy for copy in copies if copy.is_file()), f"{HOST}/{file.path}")


def _retrieve(origin: Path | str, file: PinnedFile, cached: Path) -> None:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = _copy if isinstance(origin, Path) else pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    cached.parent.mkdir(parents=True, exist_ok=True)
    pooch.retrieve(str(origin), f"sha256:{file.sha256}", cached.name, cached.parent, downloader=downloader)


def _copy(origin: str, target: str, _: object) -> None:
    shutil.copyfile(origin, target)


def _reason(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, OSError):
        return f"{error.strerror} ({error.filename})" if error.filename else "there is no connection"
    return "its SHA-256 is not the pinned one"


def _without_password(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url, count=1)
