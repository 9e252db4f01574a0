"""The everyday commands, in the workspace that `make reference` leaves. They have no usual way to compare with."""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import measure, row
from benchmarks.reference import WORK
from pipelines.runs.project import Project
from pipelines.runs.record import read_records

PARSE = (
    "import runpy, time, airflow.sdk; start = time.time(); runpy.run_path('dags/ingest.py'); print(time.time() - start)"
)


def commands():
    root, data = WORK / "reference", Path(os.environ["REFERENCE_DATA"])
    if not (root / "store/heads/models").exists():
        sys.exit("Run `make reference` first")
    mafs = sorted((WORK / "reference-mirror").glob("gdc/data/*/*.maf.gz"))
    with tempfile.TemporaryDirectory() as folder:
        panel = pd.read_csv(data / "methylation/pancan_tp53_33.tsv.gz", sep="\t", index_col=0)
        for count in (1, 1000):
            panel.iloc[:, :count].to_csv(f"{folder}/{count}.csv")
        timed = {
            "help": ["--help"],
            "inspect-vcf": ["inspect", data / "vcf/A25.mutect2.filtered.snp.vcf"],
            "inspect-maf-295k-rows": ["inspect", data / "mutations/TCGA-SKCM.maf.gz"],
            "predict-gdl-plus-1": ["predict", "gdl-plus", mafs[0]],
            "predict-gdl-plus-1000-files": ["predict", "gdl-plus", *mafs[:1000]],
            "predict-cancernet-1": ["predict", "cancernet", f"{folder}/1.csv"],
            "predict-cancernet-1000": ["predict", "cancernet", f"{folder}/1000.csv"],
            "status": ["status"],
        }
        for name, arguments in timed.items():
            yield row(name, measure("pancan", *arguments, cwd=root))
        parsing = measure("python", "-c", PARSE, cwd=root, AIRFLOW_HOME=folder, PYTHONPATH=str(root / "plugins"))
        yield row("dag-parse", parsing, note=f"{float(parsing.output.split()[-1]):.2f} s after importing Airflow")

    month = measure("pancan", "run", cwd=root, PANCAN_MIRROR=str(WORK / "reference-mirror"))
    records = read_records(Project(root).store)
    listed = sum(stage.get("listed_files", 0) for stage in records[0]["stages"].values())
    ran = ", ".join(sorted({name.partition("-")[0] for name in records[0]["stages"]}))
    yield row("unchanged-month", month, note=f"{records[0]['outcome']}: {listed:,} files listed; ran {ran}")
