"""The catalog of one kind of GDC file."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveInt

from pipelines.errors import PancanError, SourceError
from pipelines.lake.catalog import Part, pin_catalog
from pipelines.lake.layout import digest
from pipelines.sources.gdc import records
from pipelines.sources.gdc.client import GdcClient, matching
from pipelines.sources.services import base_url
from pipelines.stage.notes import note
from pipelines.stage.params import Section, read_params

Conditions = dict[str, Sequence[str]]


class GdcParams(Section):
    projects: list[Annotated[str, Field(pattern=r"^TCGA-[A-Z]+$")]] = Field(min_length=1)
    cases_per_project: PositiveInt | None = None


def file_filter(params: GdcParams, conditions: Conditions) -> dict[str, object]:
    return matching({"cases.project.project_id": params.projects, "access": ["open"], **conditions})


def list_projects(client: GdcClient, params: GdcParams, conditions: Conditions) -> dict[str, Part]:
    release = client.release()
    if "simulated" in release.lower() and not read_params("simulated", bool):
        raise PancanError("This GDC serves simulated data, so params.yaml must say `simulated: true`")
    hits = client.search("files", file_filter(params, conditions), fields=",".join(records.FILE_FIELDS))
    cases = client.search(
        "cases",
        matching({"project.project_id": params.projects}),
        fields="submitter_id",
        expand="demographic,diagnoses",
    )
    if not hits or not cases:
        raise SourceError(
            f"The GDC lists no {'cases' if hits else 'files'} for {', '.join(params.projects[:3])}. That is "
            "also its answer "
            "to a filter it no longer knows, so nothing was removed. Check the project names, then run `pancan doctor`"
        )
    flagged = records.flagged_entities(client.search("annotations", matching({"category": records.UNUSABLE})))
    if (now := client.release()) != release:
        raise SourceError(f"The GDC went from {release} to {now} while it was being listed; run again")
    note(release=f"GDC {release}")

    clinical = {case["submitter_id"]: records.describe_case(case) for case in cases}
    described = [records.describe_file(hit) for hit in hits]
    parts = {}
    for project in params.projects:
        own = [(file, sample) for file, sample in described if sample["part"] == project]
        # Ranked by a hash, a slice keeps nearly all its patients from one release to the next.
        patients = set(sorted({sample["patient"] for _, sample in own}, key=digest)[: params.cases_per_project])
        parts[project] = part = Part([], [])
        for file, sample in own:
            if sample["patient"] in patients:
                excluded = sample["excluded"] or records.find_flag(sample, flagged)
                part.samples.append(sample | clinical.get(sample["patient"], {}) | {"excluded": excluded})
                if not excluded:
                    part.files.append(file)
    return parts


def catalog(source: str, conditions: Conditions) -> None:
    params = read_params(source, GdcParams)
    query = params.model_dump() | {"projects": sorted(params.projects)}
    pin_catalog(source, query, lambda: list_projects(GdcClient(base_url("gdc")), params, conditions))
