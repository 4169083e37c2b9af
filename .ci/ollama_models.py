"""Give the Ollama server at the address in the first argument the two small models that the tests use."""

import hashlib
import sys
import time
from pathlib import Path

import httpx
from huggingface_hub import snapshot_download

MODELS = {"smol": "HuggingFaceTB/SmolLM2-135M-Instruct", "minilm": "sentence-transformers/all-MiniLM-L6-v2"}


def wait_for(server: httpx.Client) -> None:
    for _ in range(300):
        try:
            server.get("version").raise_for_status()
        except httpx.TransportError:
            time.sleep(0.2)
        else:
            return
    sys.exit("Ollama did not start within a minute.")


def create(server: httpx.Client, name: str, repository: str) -> None:
    # Through the API, since `ollama create` cannot read a sentence-transformers folder.
    patterns = ["*.json", "model.safetensors"]
    folder = Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["runs/*", "onnx/*"]))
    files = {}
    for path in (path for pattern in patterns for path in folder.rglob(pattern)):
        content = path.read_bytes()
        digest = files[path.relative_to(folder).as_posix()] = f"sha256:{hashlib.sha256(content).hexdigest()}"
        if not server.head(f"blobs/{digest}").is_success:
            server.post(f"blobs/{digest}", content=content).raise_for_status()
    # With more threads than there are idle cores, a short request can take minutes.
    request = {"model": name, "files": files, "parameters": {"num_thread": 1}, "stream": False}
    server.post("create", json=request).raise_for_status()


if __name__ == "__main__":
    with httpx.Client(base_url=f"{sys.argv[1]}/api/", timeout=300, trust_env=False) as client:
        wait_for(client)
        for model, source in MODELS.items():
            create(client, model, source)
