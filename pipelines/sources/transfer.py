"""Running a stage's downloads side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Semaphore
from typing import TypeVar

from pipelines.lake.catalog import Rows
from pipelines.sources.http import connections
from pipelines.stage.notes import Progress, files_and_size, note, say
from pipelines.stage.threads import CORES

T = TypeVar("T")


def transfer(
    what: str, batches: Sequence[Rows], fetch: Callable[[Rows], T], keep: Callable[[T], object] = lambda _: None
) -> None:
    """Say how much there is, then fetch each batch of files and `keep` it, with its connection free for the next.

    After a failure no batch starts, but those begun finish.
    """
    files = [file for batch in batches for file in batch]
    size = sum(file["size"] for file in files)
    say(f"{what}: downloading {files_and_size(len(files), size)}" if files else f"{what}: nothing to download")
    progress = Progress(what, len(files))
    pool, link = ThreadPoolExecutor(connections() + CORES), Semaphore(connections())

    def work(batch: Rows) -> None:
        with link:
            fetched = fetch(batch)
        keep(fetched)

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
