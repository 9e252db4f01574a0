"""A mirror for one stage: it prints its URL, and serves until its standard input closes."""

import sys
import threading
from pathlib import Path

from pipelines.errors import PancanError
from pipelines.mirror.launch import open_mirror

try:
    mirror = open_mirror(Path(sys.argv[1]), simulated="--simulate" in sys.argv)
except PancanError as error:
    sys.exit(f"Error: {error}")
threading.Thread(target=mirror.serve_forever, daemon=True).start()
print(mirror.url, flush=True)
sys.stdin.read()
