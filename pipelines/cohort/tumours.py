"""The mutation models' cohorts: one tumour per patient."""

import numpy as np
import pandas as pd
from pydantic import Field

from pipelines.cohort.shards import read_variants
from pipelines.cohort.split import Split, check_split, divide
from pipelines.errors import DataRejectedError
from pipelines.features import folders
from pipelines.features.canonical import write_tsv
from pipelines.features.variants import SITE
from pipelines.lake.samples import usable_samples
from pipelines.stage.notes import run_as_stage, say
from pipelines.stage.params import Name, Section, read_params
from pipelines.validation.suites import Suites

PREFERRED_KINDS = ["primary", "metastatic", "recurrent", "other"]


class TumourCohort(Section):
    split: Split
    types: list[Name] = Field(min_length=2)
    annotations: bool = False
    """Whether training sees genes, effects, protein changes and allele fractions as well as sites."""


PARAMS = {"*.cohort": TumourCohort}


def choose_samples(samples: pd.DataFrame, params: TumourCohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    tumours = samples[samples["kind"] != "normal"]
    ranked = tumours.assign(rank=tumours["kind"].map(PREFERRED_KINDS.index)).sort_values(["rank", "source", "sample"])
    repeated = ranked.duplicated(["role", "patient"]) & (ranked["role"] == "training")
    tumours = tumours.drop(ranked.index[repeated])
    set_apart = [tumours["role"] != "training", ~tumours["label"].isin(params.types)]
    split = np.select(set_apart, ["external", "unlearnt"], params.split.assign(tumours["patient"]))
    return divide(tumours.assign(split=split))


def features(cohort: str, *sources: str) -> None:
    params = read_params(f"{cohort}.cohort", TumourCohort)
    learnt, heldout = choose_samples(usable_samples(sources, "mutations"), params)
    if absent := sorted(set(params.types) - set(learnt["label"])):
        raise DataRejectedError(f"No training tumour is of type {', '.join(absent)}; check {cohort}.cohort.types")
    variants = read_variants(learnt)
    with Suites() as suites:
        check_split(suites, learnt, heldout)
        suites.run("features", learnt.assign(evidence=np.bincount(variants.rows, minlength=len(learnt))))
    folders.write_training_samples(cohort, learnt)
    table = variants.table if params.annotations else variants.table.select(["row", *SITE])
    write_tsv(folders.training_folder(cohort) / "mutations.tsv", table)
    folders.write_heldout(cohort, heldout, read_variants(heldout))
    say(f"{cohort}: {len(learnt):,} tumours with {len(table):,} mutations to learn from, {len(heldout):,} held out")


if __name__ == "__main__":
    run_as_stage(features)
