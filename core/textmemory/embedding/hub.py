"""Models' files from Hugging Face."""

from collections.abc import Sequence
from pathlib import Path


def cached(repository: str, revision: str, files: Sequence[str]) -> Path | None:
    """The folder that has all the files, found without the network."""
    from huggingface_hub import constants

    home = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    branch = home / "refs" / revision
    folder = home / "snapshots" / (branch.read_text().strip() if branch.is_file() else revision)
    return folder if all((folder / file).is_file() for file in files) else None


def download(repository: str, revision: str, files: Sequence[str]) -> Path:
    """The files' folder. The hub's errors depend on its version and its HTTP client, so this may raise anything."""
    from huggingface_hub import constants, hf_hub_download

    telemetry_was_off, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        paths = [hf_hub_download(repository, file, revision=revision) for file in files]
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
    return Path(paths[0]).parents[files[0].count("/")]
