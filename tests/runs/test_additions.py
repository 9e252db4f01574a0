"""The steps of docs/contributing.md: a source and a model, each one module, dvc.yaml and params.yaml."""

import shutil
from pathlib import Path

import pandas as pd

from pipelines.mirror.simulate import simulate
from tests.commands import Shell
from tests.faults import addresses, serving
from tests.workspaces import maf_of, set_params

ADDITIONS = Path(__file__).with_name("additions")
PATIENTS = [f"P{number}" for number in range(1, 13)]


def add_source_and_model(root, mafs):
    shutil.copy(ADDITIONS / "clinic.py", root / "pipelines/sources")
    shutil.copy(ADDITIONS / "shallow.py", root / "pipelines/models")
    graph = (root / "dvc.yaml").read_text()
    features = "features gdl gdc_mafs local{}\n    deps: [{}"
    graph = graph.replace(
        features.format("", ""), features.format(" clinic", "data/validated/clinic, data/lake/clinic,")
    )
    (root / "dvc.yaml").write_text(graph + (ADDITIONS / "stages.yaml").read_text())
    set_params(root, {"clinic": {"folder": str(mafs)}, "shallow": {"epochs": 20}})


def test_a_new_model_learns_from_a_new_source_and_is_published(tmp_path):
    (mafs := tmp_path / "clinic").mkdir()
    for number, patient in enumerate(PATIENTS):
        (mafs / f"BRCA_{patient}.maf.gz").write_bytes(maf_of(patient, 100, 200, 300 + number))
    with serving(simulate(tmp_path / "mirror", patients=40, islands=30).root) as mirror:
        shell = Shell.create(tmp_path / "checkout", addresses(mirror))
        add_source_and_model(shell.root, mafs)
        shell.commit()
        shell("python", "-m", "pipelines.cli", "run", "--model", "shallow")  # this copy's code, as in a checkout

    (version,) = shell.json("models", "list")
    assert (version["name"], version["champion"]) == ("shallow", True)
    assert "clinic" in shell.json("models", "show", "shallow")["lineage"]["datasets"]
    (patients,) = shell.root.glob("store/models/shallow/weights/*/patients.tsv")
    assert pd.read_csv(patients, sep="\t")["patient"].str.startswith("clinic:").any()
    (scored,) = shell.json("predict", "shallow", mafs / "BRCA_P1.maf.gz")
    assert scored["top"][0]["label"] == "BRCA"
    assert sorted(scored["evidence"]) == ["1:100:C:T", "1:200:C:T"]  # sites that only the new source has
