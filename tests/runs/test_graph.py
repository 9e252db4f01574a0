import subprocess
import sys

import grimp
import pytest

from pipelines.errors import PancanError
from pipelines.runs.graph import overlaps
from pipelines.runs.layout import create_workspace, update_workspace
from pipelines.runs.params import check_params
from pipelines.runs.project import Project
from pipelines.runs.stages import resolve_stages
from tests.workspaces import CHECKOUT, set_params


@pytest.fixture
def workspace(tmp_path):
    create_workspace(tmp_path / "a workspace", "demo")
    return tmp_path / "a workspace"


def test_each_stages_deps_cover_the_modules_that_it_imports(workspace):
    imports = grimp.build_graph("pipelines", cache_dir=None)
    for stage in resolve_stages(workspace).values():
        entry = stage.cmd.split()[2]
        modules, pending = set(), [entry]
        while pending:
            if (module := pending.pop()) and module not in modules:
                modules.add(module)
                pending += [*imports.find_modules_directly_imported_by(module), module.rpartition(".")[0]]
        for path in (module.replace(".", "/") for module in modules):
            file = f"{path}/__init__.py" if (CHECKOUT / path).is_dir() else f"{path}.py"
            assert any(overlaps(file, dep) for dep in stage.code), f"{stage.name} imports {file}"


def test_training_depends_on_no_parser_client_or_held_out_data(workspace):
    trainings = [stage for stage in resolve_stages(workspace).values() if stage.meta.get("queue") == "gpu"]
    assert len(trainings) == 4
    for stage in trainings:
        assert all(path.endswith("/training") for path in stage.inputs)
        assert not {"pipelines/formats", "pipelines/sources"} & stage.code.keys()


@pytest.mark.parametrize(
    ("profile", "models"),
    [("demo", 4), ("starter", 3), ("full", 16), (str(CHECKOUT / "tests/reference/profile.yaml"), 16)],
)
def test_every_profile_is_valid(tmp_path, profile, models):
    create_workspace(tmp_path / "new", profile)
    check_params(tmp_path / "new")
    assert sum(bool(stage.model) for stage in resolve_stages(tmp_path / "new").values()) == models
    project = Project(tmp_path / "new")
    assert (project.git("rev-list", "--count", "HEAD"), project.git("status", "--porcelain")) == ("1", "")


@pytest.mark.parametrize("key", ["simulatd", "cancernet.train.epoch", "gdl.mixtures", "gdl_plus.cohort.split.tests"])
def test_an_unknown_param_is_refused_by_name(workspace, key):
    set_params(workspace, {key: 1})
    with pytest.raises(PancanError, match=f"{key}: Extra inputs"):
        check_params(workspace)


def test_a_workspace_is_never_overwritten(workspace):
    with pytest.raises(PancanError, match="not an empty folder"):
        create_workspace(workspace, "demo")
    set_params(workspace, {"gate.margin": 0.5})
    update_workspace(workspace)
    assert "margin: 0.5" in (workspace / "params.yaml").read_text()
    (workspace / "pipelines/mine.py").write_text("# work in progress")
    with pytest.raises(PancanError, match=r"mine\.py"):
        update_workspace(workspace)
    assert (workspace / "pipelines/mine.py").exists()


def test_help_imports_nothing_heavy():
    code = "import sys, pipelines.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in loaded
    assert not {"numpy", "pandas", "pydantic", "dvc"} & set(loaded)
