"""Where each service is. Only the base URL differs between the real one and a mirror."""

import atexit
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from pipelines.errors import SourceError
from pipelines.stage.params import read_params

REAL = {
    "gdc": "https://api.gdc.cancer.gov",
    "geo": "https://ftp.ncbi.nlm.nih.gov/geo",
    "eutils": "https://eutils.ncbi.nlm.nih.gov/entrez/eutils",
    "igsr": "https://ftp.1000genomes.ebi.ac.uk/vol1/ftp",
}


@cache
def _start_mirror(folder: Path, simulated: bool) -> str:
    """A mirror that lives as long as this process, even one that is killed: it stops when its input closes.

    It stands for a service, so it is the installed code (-P) and no dependency of the stage.
    """
    command = [sys.executable, "-P", "-m", "pipelines.mirror", str(folder), *(["--simulate"] if simulated else [])]
    mirror = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(mirror.communicate)  # which also keeps the pipe from being collected
    if not (url := mirror.stdout.readline().strip() if mirror.stdout else ""):
        raise SourceError(f"The mirror of {folder} did not start")
    return url


def base_url(service: str) -> str:
    """PANCAN_<SERVICE>_URL; else a mirror of the folder PANCAN_MIRROR, or of simulated data; else the real service."""
    if url := os.environ.get(f"PANCAN_{service.upper()}_URL"):
        return url.rstrip("/")
    folder, simulated = os.environ.get("PANCAN_MIRROR"), read_params("simulated", bool)
    if folder or simulated:
        return f"{_start_mirror(Path(folder or 'mirror').resolve(), simulated)}/{service}"
    return REAL[service]
