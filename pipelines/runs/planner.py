"""Which stages are due, from lock entries and folder listings alone: no data is pulled to decide."""

from collections.abc import Collection
from typing import Literal

from pipelines.runs.graph import overlaps
from pipelines.runs.remote import Lock, Remote, folder_hash, outputs
from pipelines.runs.stages import Stage

Status = Literal["current", "due", "waiting"]


class Planner:
    """`pinned` stages are taken as they are locked, and `forced` ones are due whatever their lock says."""

    def __init__(
        self,
        stages: dict[str, Stage],
        lock: Lock,
        remote: Remote,
        *,
        pinned: Collection[str] = (),
        forced: Collection[str] = (),
    ) -> None:
        self.stages, self.lock, self.remote = stages, lock, remote
        self._pinned, self._forced = pinned, forced
        self._known: dict[str, Status] = {}

    def upstream_outputs(self, stage: Stage) -> dict[str, str]:
        made = outputs({name: self.lock[name] for name in stage.producers})
        return {path: md5 for path, md5 in made.items() if any(overlaps(path, needed) for needed in stage.inputs)}

    def dependencies(self, stage: Stage) -> dict[str, str]:
        """The hash that each dependency has, given its producers' entries."""
        made, hashes = self.upstream_outputs(stage), dict(stage.code)
        for needed in stage.inputs:
            if needed in made:
                hashes[needed] = made[needed]
                continue
            files = self.remote.files({path: md5 for path, md5 in made.items() if overlaps(path, needed)})
            inside = {
                path.removeprefix(f"{needed}/"): md5 for path, md5 in files.items() if path.startswith(f"{needed}/")
            }
            hashes[needed] = files.get(needed) or folder_hash(inside)
        return hashes

    def matches(self, stage: Stage, entry: dict | None) -> bool:
        return (
            entry is not None
            and (entry["cmd"], entry.get("params", {})) == (stage.cmd, stage.params)
            and {out["path"] for out in entry["outs"]} == set(stage.outs)
            and {dep["path"]: dep["md5"] for dep in entry.get("deps", [])} == self.dependencies(stage)
        )

    def status(self, name: str) -> Status:
        if name not in self._known:
            stage = self.stages[name]
            if name in self._pinned:
                self._known[name] = "current" if name in self.lock else "waiting"
            elif any(self.status(producer) != "current" for producer in stage.producers):
                self._known[name] = "waiting"
            else:
                self._known[name] = (
                    "current" if name not in self._forced and self.matches(stage, self.lock.get(name)) else "due"
                )
        return self._known[name]

    def with_upstream(self, names: Collection[str]) -> list[str]:
        """These stages and all that they rest on, in the order of dvc.yaml."""
        wanted, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in wanted:
                wanted.add(name)
                pending += self.stages[name].producers
        return [name for name in self.stages if name in wanted]
