"""Compiles the FHIR Shorthand in `fsh` to the JSON in `generated`. `make profiles` runs this."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

SOURCE = Path(__file__).with_name("fsh")
GENERATED = Path(__file__).with_name("generated")
STAMP = GENERATED / "source.sha256"


def source_digest() -> str:
    sources = [SOURCE / "sushi-config.yaml", *sorted(SOURCE.rglob("*.fsh"))]
    return hashlib.sha256("\0".join(path.read_text("utf-8") for path in sources).encode()).hexdigest()


def build(sushi: Path, core: Path) -> None:
    """Leaves `generated` as it was if SUSHI reports an error."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with tarfile.open(core) as archive:
            archive.extractall(home / ".fhir/packages/hl7.fhir.r4.core#4.0.1", filter="data")
        _run(sushi, home)
        shutil.rmtree(GENERATED)
        shutil.copytree(home / "fsh-generated/resources", GENERATED)
    STAMP.write_text(source_digest() + "\n")


def _run(sushi: Path, home: Path) -> None:
    """With an empty registry. SUSHI would add the latest HL7 packages, and the output would change with them."""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home)) as registry:
        Thread(target=registry.serve_forever, daemon=True).start()
        settings = {
            "HOME": str(home),
            "FPL_REGISTRY": f"http://127.0.0.1:{registry.server_port}",
            "NPM_CONFIG_USERCONFIG": str(Path.home() / ".npmrc"),  # SUSHI asks npm for its own latest version
        }
        subprocess.run([sushi, "build", SOURCE, "--snapshot", "--out", home], env=os.environ | settings, check=True)
        registry.shutdown()


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
