"""Running a stage's downloads side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from pipelines.lake.catalog import Rows
from pipelines.sources.http import connections
from pipelines.stage.notes import Progress, amount, note, say

T = TypeVar("T")


def transfer(what: str, batches: Sequence[Rows], work: Callable[[Rows], T]) -> list[T]:
    """Say how much there is, then do each batch of files. After a failure no batch starts, but those begun finish."""
    files = [file for batch in batches for file in batch]
    size = sum(file["size"] for file in files)
    say(f"{what}: downloading {len(files):,} files, {amount(size)}" if files else f"{what}: nothing to download")
    progress = Progress(what, len(files))
    pool = ThreadPoolExecutor(connections())
    futures = {pool.submit(work, batch): batch for batch in batches}
    try:
        for future in as_completed(futures):
            future.result()
            progress.advance(len(futures[future]), "files")
    finally:
        pool.shutdown(cancel_futures=True)
        done = [
            file
            for future, batch in futures.items()
            if not future.cancelled() and not future.exception()
            for file in batch
        ]
        note(downloaded_files=len(done), downloaded_bytes=sum(file["size"] for file in done))
    return [future.result() for future in futures]
