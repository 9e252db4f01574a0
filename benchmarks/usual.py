"""Each data step as a competent user of pandas would write it: python -m benchmarks.usual STEP ARGUMENT..."""

import hashlib
import io
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlretrieve

import pandas as pd

MAF_COLUMNS = [
    *("Hugo_Symbol", "NCBI_Build", "Chromosome", "Start_Position", "Variant_Classification", "Reference_Allele"),
    *("Tumor_Seq_Allele2", "Tumor_Sample_Barcode", "HGVSp_Short", "CONTEXT", "t_ref_count", "t_alt_count"),
]


def verified(folder, pattern):
    for path in sorted(Path(folder).rglob(pattern)):
        data = path.read_bytes()
        yield hashlib.md5(data).hexdigest(), io.BytesIO(data)


def betas(folder, output):
    columns = [
        pd.read_csv(data, sep="\t", names=["probe", md5], index_col=0, dtype={md5: "float32"})
        for md5, data in verified(folder, "*.txt")
    ]
    pd.concat(columns, axis=1).to_parquet(output)


def betas_http(output, *urls):
    with tempfile.TemporaryDirectory() as folder:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(urlretrieve, urls, (f"{folder}/{number}.txt" for number in range(len(urls)))))
        betas(folder, output)


def mafs(folder, output):
    options = {"sep": "\t", "comment": "#", "compression": "gzip", "usecols": MAF_COLUMNS, "dtype": "str"}
    pd.concat(pd.read_csv(data, **options).assign(md5=md5) for md5, data in verified(folder, "*.maf.gz")).to_parquet(
        output
    )


def geo(path, output):
    pd.read_csv(path, sep="\t", comment="!", index_col=0, na_values="null").astype("float32").to_parquet(output)


def clusters(table, cluster_file, output):
    cluster = pd.read_csv(cluster_file, sep="\t", index_col="probe")["cluster"]
    pd.read_parquet(table).groupby(cluster).mean().T.to_numpy().tofile(output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
