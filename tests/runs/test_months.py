"""One workspace through several months. The tests run in order, each from where the last left off."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from pipelines.mirror.folder import MirrorFolder
from pipelines.mirror.messages import Reply
from pipelines.mirror.simulate import simulate
from pipelines.registry.predict import load_model
from pipelines.runs.graph import INGEST
from pipelines.runs.project import Project
from pipelines.runs.run import Options, Run
from tests.commands import Shell
from tests.faults import addresses, serving
from tests.workspaces import BETAS, CHECKOUT, MAF, contents, file_path, files_of, maf_of, set_params

pytestmark = pytest.mark.xdist_group("months")
TWO = ("--model", "cancernet", "--model", "gdl-mixture")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    with serving(simulate(tmp_path_factory.mktemp("mirror"), patients=50, islands=100).root) as served:
        yield served


@pytest.fixture(scope="module")
def shell(tmp_path_factory, mirror):
    changes = {
        "igsr.chromosomes": [],
        "gdl.binary_models": {},
        "geo_series.accessions": {},
        "cancernet.train.epochs": 15,
    }
    return Shell.create(tmp_path_factory.mktemp("months") / "a workspace", addresses(mirror), changes)


def versions(shell):
    return [(one["name"], one["version"], one["champion"]) for one in shell.json("models", "list")]


def training_patients(shell):
    (folder, *_) = (shell.root / "store/models/gdl-mixture/weights").iterdir()
    return set(pd.read_csv(folder / "patients.tsv", sep="\t").query("split == 'train'")["patient"])


def test_the_doctor_passes_on_the_mirror_and_notices_a_renamed_filter(shell, mirror):
    findings = {one["check"]: one["status"] for one in shell.json("doctor")}
    assert set(findings.values()) <= {"ok", "warning"}
    assert findings["GDC MAFs"] == findings["store"] == findings["GEO manifest"] == "ok"
    nothing = json.dumps({"data": {"hits": [], "pagination": {"total": 0}}}).encode()
    mirror.fault = lambda request, reply, _: Reply(nothing) if "platform" in str(request.query) else reply
    failed = [one for one in shell.json("doctor", status=1) if one["status"] == "failed"]
    mirror.fault = None
    assert [(one["check"], "renamed" in one["detail"]) for one in failed] == [("GDC betas", True)]


def test_a_dry_run_says_how_much_and_writes_nothing(shell, mirror):
    mirror.downloads()
    stored, found = contents(shell.root / "store"), shell.json("run", "--dry-run")
    assert (found["sources"]["gdc_mafs"]["new_files"], found["may_train"]) == (
        200,
        ["cancernet", "gdl-mixture", "gdl-plus"],
    )
    assert (mirror.downloads(), contents(shell.root / "store")) == ([], stored)


def test_the_first_month_publishes_both_models(shell):
    summary = shell.json("run", *TWO)
    assert (summary["outcome"], summary["downloaded_files"], summary["trained"]) == (
        "published",
        321,
        ["cancernet", "gdl-mixture"],
    )
    assert versions(shell) == [("cancernet", 1, True), ("gdl-mixture", 1, True)]
    assert not list((shell.root / "tasks").iterdir())
    assert not [path for path in (shell.root / "store/scratch").rglob("*") if path.is_file()]


def test_the_second_does_nothing_and_says_so(shell, mirror):
    mirror.downloads()
    said = shell("pancan", "run", *TWO)
    assert said.stdout.split("\n")[1:5] == [
        "Outcome: unchanged",
        "Downloaded nothing.",
        "Trained nothing.",
        "Published nothing.",
    ]
    assert all(stage.startswith("catalog-") for stage in re.findall("^> (.*)", said.stderr, re.MULTILINE))
    assert mirror.downloads() == []


def test_the_docs_examples_read_a_dataset_without_this_code(shell, monkeypatch):
    monkeypatch.chdir(shell.root)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/data.md").read_text(), re.DOTALL):
        exec(example, names)
    assert (len(names["betas"]), names["betas"].index[0]) == (400, "cg00000000")
    assert set(names["genes"]["label"]) <= {"BRCA", "COAD", "KIRC", "LUAD"}
    assert len(names["genes"]) == 10


def test_a_changed_maf_is_one_download_and_retrains_only_gdl_through_airflow(shell, mirror):
    folder, patients = MirrorFolder(mirror.folder), training_patients(shell)
    file, barcode = next(pair for pair in files_of(folder, MAF).items() if pair[1][:12] in patients)
    file_path(folder, file).write_bytes(maf_of(barcode, 5))
    summary = shell.json("run", "--airflow", *TWO)
    assert (summary["outcome"], summary["downloaded_files"], summary["trained"]) == ("published", 1, ["gdl-mixture"])
    assert mirror.downloads() == [file]
    assert versions(shell) == [("cancernet", 1, True), ("gdl-mixture", 1, False), ("gdl-mixture", 2, True)]


def test_a_shrunken_release_is_rejected_while_another_source_goes_on(shell, mirror):
    folder, head = MirrorFolder(mirror.folder), (shell.root / "store/heads/sources/gdc_mafs.json").read_bytes()
    shutil.copy(mirror.folder / "gdc/files.json", mirror.folder / "whole.json")
    for file in list(files_of(folder, MAF, "TCGA-KIRC"))[:40]:
        del folder.files[file]
    folder.add_case("TCGA-BRCA", min(files_of(folder, BETAS, "TCGA-BRCA").values())[:12], stage="Stage IV", age=20)
    folder.release(2, "Simulated release")
    summary = shell.json("run", "--model", "gdl-mixture", status=3)
    assert (summary["outcome"], summary["trained"], summary["datasets"]["gdc_betas"]["outcome"]) == (
        "data-rejected",
        [],
        "published",
    )
    assert "class KIRC fell from 50 samples to 10" in summary["problems"][0]
    assert "--accept-shrinkage gdc_mafs" in (shell.root / summary["datasets"]["gdc_mafs"]["summary"]).read_text()
    assert (shell.root / "store/heads/sources/gdc_mafs.json").read_bytes() == head


def test_an_accepted_shrinkage_takes_the_withdrawn_out_of_the_next_model(shell, mirror):
    folder = MirrorFolder(mirror.folder)
    whole = {one["id"]: one for one in json.loads((mirror.folder / "whole.json").read_text())}
    folder.files |= dict([(file, one) for file, one in whole.items() if file not in folder.files][:10])
    folder.release(3, "Simulated release")
    summary = shell.json("run", "--model", "gdl-mixture", "--accept-shrinkage", "gdc_mafs")
    assert (summary["outcome"], summary["downloaded_files"], summary["trained"]) == ("published", 0, ["gdl-mixture"])
    assert [(one["name"], one["version"]) for one in shell.json("status")["withdrawn"]] == [
        ("gdl-mixture", 1),
        ("gdl-mixture", 2),
    ]


def test_work_that_is_owed_is_remembered_though_the_data_is_unchanged(shell):
    """CancerNet was left out of the month that corrected a stage, and gdl-plus out of every month."""
    project = Project(shell.root)
    plan = Run.draft(project, INGEST, Options()).plan
    owed = {dag: Run.draft(project, dag, Options(), plan).owed() for dag in ("train_cancernet", "train_gdl")}
    assert owed == {"train_cancernet": ["cancernet"], "train_gdl": ["gdl-plus"]}


def test_the_gate_scores_a_champion_on_probes_that_todays_features_lack(shell):
    set_params(shell.root, {"cancernet.clusters.autosomes_only": True})
    (published,) = shell.json("run", "--model", "cancernet")["published"]
    assert re.search(r"the champion, version 1: .* on the \d+ test patients", Path(published["report"]).read_text())
    assert "X:" in str(load_model("cancernet@1", shell.root / "store")._classifier.encoder.names)
    assert "X:" not in str(load_model("cancernet@2", shell.root / "store")._classifier.encoder.names)


def test_cleaning_keeps_all_that_a_kept_version_needs(shell):
    shell("pancan", "models", "pin", "gdl-mixture@3", "--reason", "It is the newest")
    stored = contents(shell.root / "store")
    assert "Versions to remove: gdl-mixture@1." in shell("pancan", "clean", "--keep", "1", "--dry-run").stdout
    assert contents(shell.root / "store") == stored
    shell("pancan", "clean", "--keep", "1", "--yes")
    assert len(contents(shell.root / "store")) < len(stored)
    assert [one[:2] for one in versions(shell)] == [
        ("cancernet", 1),
        ("cancernet", 2),
        ("gdl-mixture", 2),
        ("gdl-mixture", 3),
    ]
    assert load_model("gdl-mixture@2", shell.root / "store").labels == ["BRCA", "COAD", "KIRC"]


def test_a_second_workspace_reproduces_a_version_without_writing_to_the_store(shell, tmp_path, mirror):
    other = Shell.create(tmp_path / "other", addresses(mirror) | {"PANCAN_STORE": str(shell.root / "store")})
    stored, expected = contents(shell.root / "store"), shell.json("models", "show", "gdl-mixture@2")["metrics"]
    mirror.requests.clear()
    set_params(other.root, {"gate.margin": 0.5})
    assert "params.yaml has changes" in other("pancan", "checkout", "gdl-mixture@2", status=1).stderr
    said = other("pancan", "checkout", "gdl-mixture@2", "--force").stdout.splitlines()
    repro, experiment = (line.partition("#")[0].split()[1:] for line in said[1:])
    assert not (other.root / "data/lake").exists()
    assert other.stages_run_by(*repro) == []

    (other.root / "reports/gdl-mixture/metrics.json").unlink()
    both = ["train-gdl-mixture", "evaluate-gdl-mixture"]
    assert other.stages_run_by("repro", "--force", "--single-item", *both) == both
    assert json.loads((other.root / "reports/gdl-mixture/metrics.json").read_text()) == expected
    assert other.stages_run_by(*experiment) == both

    other("pancan", "checkout", "gdl-mixture@3", "--all", "--force")
    assert other.stages_run_by("repro", both[1]) == []
    with (other.root / "pipelines/models/gdl.py").open("a") as code:
        code.write("# a change\n")
    assert "local code differs" in other("pancan", "checkout", "gdl-mixture@3").stdout
    assert (contents(shell.root / "store"), mirror.requests) == (stored, [])


def test_an_experiment_on_cancernet_only_trains_and_evaluates(shell, tmp_path, mirror):
    other = Shell.create(tmp_path / "other", addresses(mirror) | {"PANCAN_STORE": str(shell.root / "store")})
    said = other("pancan", "checkout", "cancernet").stdout.splitlines()
    repro, experiment = (line.partition("#")[0].split()[1:] for line in said[1:])
    assert not (other.root / "data/probes").exists()
    assert other.stages_run_by(*experiment) == ["train-cancernet", "evaluate-cancernet"]
    assert other.stages_run_by(*repro) == []
