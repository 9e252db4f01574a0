"""Opening a folder for serving, after filling it with simulated data if asked."""

import tempfile
from pathlib import Path

from pipelines.errors import PancanError
from pipelines.mirror.server import Mirror


def open_mirror(folder: Path, *, simulated: bool, port: int = 0) -> Mirror:
    if simulated and not folder.exists():
        from pipelines.mirror.simulate import simulate

        folder.parent.mkdir(parents=True, exist_ok=True)
        # Tasks start side by side, and each must find the folder whole or not at all.
        with tempfile.TemporaryDirectory(dir=folder.parent, suffix=".partial") as draft:
            simulate(Path(draft, "mirror"))
            try:
                Path(draft, "mirror").rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise
    if not (folder / "gdc" / "status.json").is_file():
        raise PancanError(f"{folder} is not a mirror's folder: it has no gdc/status.json")
    try:
        return Mirror(folder, port)
    except OSError as error:
        raise PancanError(f"Cannot listen on port {port}: {error.strerror}") from error
