"""A model folder: a file for each score that the site has trained."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from detector.errors import UserError

SHIPPED = Path(__file__).with_name("shipped")
FILE_NAMES = ("fake_review.safetensors", "troll.safetensors", "sockpuppet.safetensors")
LARGEST_FILE = 64 << 20


def model_files(folder: Path) -> dict[str, bytes]:
    """Those of the model files that are there. Anything else in the folder is left alone."""
    paths = [folder / name for name in FILE_NAMES if (folder / name).is_file()]
    try:
        for path in paths:
            if path.stat().st_size > LARGEST_FILE:
                raise UserError(
                    f"{path} is over {LARGEST_FILE >> 20} MB, which no model from `detector train` is"
                )
        return {path.name: path.read_bytes() for path in paths}
    except OSError as error:
        raise UserError(f"cannot read {error.filename}: {error.strerror}") from None


def read_model(folder: Path | None) -> dict[str, bytes]:
    """What `Engine` takes as its model. No folder gives no files, which stands for the shipped models."""
    if folder is None:
        return {}
    if not (files := model_files(folder)):
        raise UserError(f"there is no model in {folder}; give the folder that `detector train --out` wrote")
    return files


def write_model(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace each file in one step, since a daemon may be watching the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        partial = folder / f".{name}.partial"
        partial.write_bytes(content)
        partial.replace(folder / name)


@cache
def shipped_files() -> dict[str, bytes]:
    return model_files(SHIPPED)


def model_version(files: Mapping[str, bytes]) -> str:
    """A digest of the models in use, the shipped ones included."""
    digest, in_use = hashlib.blake2b(digest_size=6), shipped_files() | dict(files)
    for name in FILE_NAMES:
        digest.update(hashlib.blake2b(in_use.get(name, b"")).digest())
    return digest.hexdigest()
