# The one graph: `dvc repro`, `pancan run` and Airflow all run these commands.
#
# `meta` is for a cycle. `source` puts a stage in the ingest DAG, and `lists` marks the one that each cycle refreshes.
# `dag` names a training DAG, `queue` the Celery queue, and `publishes` marks an evaluation whose model is published.
# A test checks that each stage's deps cover the modules that it imports.

stages:
  # TCGA's 450K betas

  catalog-gdc_betas:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.gdc_betas catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [gdc_betas, simulated]
    outs:
      - data/catalog/gdc_betas: {persist: true}
    meta: {source: gdc_betas, lists: true}

  ingest-gdc_betas:
    foreach: ${gdc_betas.projects}
    do:
      desc: Download and parse one project's new files.
      cmd: python -m pipelines.sources.gdc_betas ingest ${item}
      deps: [
        "data/catalog/gdc_betas/${item}.files.json",
        pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats,
        pipelines/lake, pipelines/sources,
        ]
      outs:
        - data/lake/gdc_betas/${item}: {persist: true}
        - data/summary/gdc_betas/${item}.json
      meta: {source: gdc_betas}

  validate-gdc_betas:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate gdc_betas
    deps: [
      data/catalog/gdc_betas, data/summary/gdc_betas, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/gdc_betas
    meta: {source: gdc_betas}

  # TCGA's somatic mutations

  catalog-gdc_mafs:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.gdc_mafs catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [gdc_mafs, simulated]
    outs:
      - data/catalog/gdc_mafs: {persist: true}
    meta: {source: gdc_mafs, lists: true}

  ingest-gdc_mafs:
    desc: Download and parse the new files.
    cmd: python -m pipelines.sources.gdc_mafs ingest
    deps: [
      data/catalog/gdc_mafs,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    outs:
      - data/lake/gdc_mafs: {persist: true}
      - data/summary/gdc_mafs.json
    meta: {source: gdc_mafs}

  validate-gdc_mafs:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate gdc_mafs
    deps: [
      data/catalog/gdc_mafs, data/summary/gdc_mafs.json, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/gdc_mafs
    meta: {source: gdc_mafs}

  # The 450K manifest

  catalog-geo_manifest:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.geo_manifest catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [geo_manifest, simulated]
    outs:
      - data/catalog/geo_manifest: {persist: true}
    meta: {source: geo_manifest, lists: true}

  ingest-geo_manifest:
    desc: Download and parse the new files.
    cmd: python -m pipelines.sources.geo_manifest ingest
    deps: [
      data/catalog/geo_manifest,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    outs:
      - data/lake/geo_manifest: {persist: true}
      - data/summary/geo_manifest.json
    meta: {source: geo_manifest}

  validate-geo_manifest:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate geo_manifest
    deps: [
      data/catalog/geo_manifest, data/summary/geo_manifest.json, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/geo_manifest
    meta: {source: geo_manifest}

  # GEO's methylation series

  catalog-geo_series:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.geo_series catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [geo_series, simulated]
    outs:
      - data/catalog/geo_series: {persist: true}
    meta: {source: geo_series, lists: true}

  ingest-geo_series:
    desc: Download and parse the new files.
    cmd: python -m pipelines.sources.geo_series ingest
    deps: [
      data/catalog/geo_series,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [geo_series.accessions]
    outs:
      - data/lake/geo_series: {persist: true}
      - data/summary/geo_series.json
    meta: {source: geo_series}

  validate-geo_series:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate geo_series
    deps: [
      data/catalog/geo_series, data/summary/geo_series.json, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/geo_series
    meta: {source: geo_series}

  # 1000 Genomes genotypes

  catalog-igsr:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.igsr catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [igsr, simulated]
    outs:
      - data/catalog/igsr: {persist: true}
    meta: {source: igsr, lists: true}

  ingest-igsr:
    desc: Download and parse the new files.
    cmd: python -m pipelines.sources.igsr ingest
    deps: [
      data/catalog/igsr,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    outs:
      - data/lake/igsr: {persist: true}
      - data/summary/igsr.json
    meta: {source: igsr}

  validate-igsr:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate igsr
    deps: [
      data/catalog/igsr, data/summary/igsr.json, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/igsr
    meta: {source: igsr}

  # A team's own files

  catalog-local:
    desc: List the source, unless its catalog is pinned.
    cmd: python -m pipelines.sources.local catalog
    deps: [
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    params: [local, simulated]
    outs:
      - data/catalog/local: {persist: true}
    meta: {source: local, lists: true}

  ingest-local:
    desc: Download and parse the new files.
    cmd: python -m pipelines.sources.local ingest
    deps: [
      data/catalog/local,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/formats, pipelines/lake,
      pipelines/sources,
      ]
    outs:
      - data/lake/local: {persist: true}
      - data/summary/local.json
    meta: {source: local}

  validate-local:
    desc: Run the suites, and quarantine bad samples.
    cmd: python -m pipelines.validation.release validate local
    deps: [
      data/catalog/local, data/summary/local.json, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/lake,
      pipelines/validation,
      ]
    params: [validation]
    outs:
      - data/validated/local
    meta: {source: local}

  # CancerNet

  clusters:
    desc: Group the manifest's probes.
    cmd: python -m pipelines.cohort.methylation clusters
    deps: [
      data/validated/geo_manifest, data/lake/geo_manifest, clusters,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
      pipelines/features, pipelines/lake, pipelines/validation,
      ]
    params: [cancernet.clusters]
    outs:
      - data/clusters.tsv
    meta: {dag: train_cancernet}

  probes:
    foreach: ${gdc_betas.projects}
    do:
      desc: Keep one project's betas at the clusters' probes.
      cmd: python -m pipelines.cohort.methylation extract gdc_betas ${item}
      deps: [
        data/clusters.tsv, "data/lake/gdc_betas/${item}", "data/summary/gdc_betas/${item}.json",
        pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
        pipelines/features, pipelines/lake, pipelines/validation,
        ]
      outs:
        - data/probes/gdc_betas/${item}
      meta: {dag: train_cancernet}

  features-cancernet:
    desc: Split the patients and average the clusters.
    cmd: python -m pipelines.cohort.methylation features gdc_betas geo_series local
    deps: [
      data/clusters.tsv, data/probes/gdc_betas, data/validated/gdc_betas, data/validated/geo_series,
      data/lake/geo_series, data/validated/local, data/lake/local, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
      pipelines/features, pipelines/lake, pipelines/validation,
      ]
    params: [cancernet.cohort]
    outs:
      - data/features/cancernet/training
      - data/features/cancernet/heldout
    meta: {dag: train_cancernet}

  train-cancernet:
    desc: Train and calibrate CancerNet.
    cmd: python -m pipelines.models.cancernet train
    deps: [
      data/features/cancernet/training,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/features,
      pipelines/models/cancernet.py, pipelines/models/autoencoder.py, pipelines/models/__init__.py,
      pipelines/models/calibration.py, pipelines/models/classifier.py, pipelines/models/export.py,
      pipelines/models/hardware.py, pipelines/models/layers.py, pipelines/models/network.py,
      pipelines/models/training.py,
      ]
    params: [cancernet.train, simulated]
    outs:
      - models/cancernet
    plots:
      - curves/cancernet.csv: {x: epoch, y: validation_accuracy}
    meta: {dag: train_cancernet, queue: gpu}

  evaluate-cancernet:
    desc: Score held-out samples and write the report.
    cmd: python -m pipelines.evaluation.cancernet evaluate
    deps: [
      models/cancernet, curves/cancernet.csv, data/features/cancernet/training, data/features/cancernet/heldout,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/evaluation,
      pipelines/features, pipelines/models,
      ]
    params: [cancernet.report]
    outs:
      - reports/cancernet/report.html
      - reports/cancernet/predictions.parquet
    metrics:
      - reports/cancernet/metrics.json
    plots:
      - reports/cancernet/confusion.csv: {template: confusion, x: predicted, y: label}
    meta: {dag: train_cancernet, publishes: true}

  # GDL

  features-gdl:
    desc: Split the patients and list their sites.
    cmd: python -m pipelines.cohort.tumours features gdl gdc_mafs local
    deps: [
      data/validated/gdc_mafs, data/lake/gdc_mafs, data/validated/local, data/lake/local, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
      pipelines/features, pipelines/lake, pipelines/validation,
      ]
    params: [gdl.cohort]
    outs:
      - data/features/gdl/training
      - data/features/gdl/heldout
    meta: {dag: train_gdl}

  train-gdl-mixture:
    desc: Train the model of tumour types.
    cmd: python -m pipelines.models.gdl mixture
    deps: [
      data/features/gdl/training,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/features,
      pipelines/models/gdl.py, pipelines/models/site_network.py, pipelines/models/__init__.py,
      pipelines/models/calibration.py, pipelines/models/classifier.py, pipelines/models/export.py,
      pipelines/models/hardware.py, pipelines/models/layers.py, pipelines/models/network.py,
      pipelines/models/training.py,
      ]
    params: [gdl.mixture, simulated]
    outs:
      - models/gdl-mixture
    plots:
      - curves/gdl-mixture.csv: {x: epoch, y: validation_accuracy}
    meta: {dag: train_gdl, queue: gpu}

  evaluate-gdl-mixture:
    desc: Score held-out tumours and write the report.
    cmd: python -m pipelines.evaluation.gdl mixture
    deps: [
      models/gdl-mixture, curves/gdl-mixture.csv, data/features/gdl/training, data/features/gdl/heldout,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/evaluation,
      pipelines/features, pipelines/models,
      ]
    outs:
      - reports/gdl-mixture/report.html
      - reports/gdl-mixture/predictions.parquet
    metrics:
      - reports/gdl-mixture/metrics.json
    plots:
      - reports/gdl-mixture/confusion.csv: {template: confusion, x: predicted, y: label}
    meta: {dag: train_gdl, publishes: true}

  features-controls:
    desc: Read the controls' genotypes at the training tumours' sites.
    cmd: python -m pipelines.cohort.controls features gdl igsr
    deps: [
      data/features/gdl/training, data/validated/igsr, data/lake/igsr,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
      pipelines/features, pipelines/lake, pipelines/validation, pipelines/formats,
      ]
    params: [gdl.cohort.split]
    outs:
      - data/features/controls/training
      - data/features/controls/heldout
    meta: {dag: train_gdl}

  train-gdl-binary:
    foreach: ${gdl.binary_models}
    do:
      desc: Train one model of tumours against controls.
      cmd: python -m pipelines.models.gdl binary ${key} ${item}
      deps: [
        data/features/gdl/training, data/features/controls/training,
        pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/features,
        pipelines/models/gdl.py, pipelines/models/site_network.py, pipelines/models/__init__.py,
        pipelines/models/calibration.py, pipelines/models/classifier.py, pipelines/models/export.py,
        pipelines/models/hardware.py, pipelines/models/layers.py, pipelines/models/network.py,
        pipelines/models/training.py,
        ]
      params:
        - gdl.${item}
        - simulated
      outs:
        - models/${key}
      plots:
        - curves/${key}.csv: {x: epoch, y: validation_accuracy}
      meta: {dag: train_gdl, queue: gpu}

  evaluate-gdl-binary:
    foreach: ${gdl.binary_models}
    do:
      desc: Score held-out tumours and controls and write the report.
      cmd: python -m pipelines.evaluation.gdl binary ${key}
      deps: [
        "models/${key}", "curves/${key}.csv", data/features/gdl/training, data/features/gdl/heldout,
        data/features/controls/training, data/features/controls/heldout,
        pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/evaluation,
        pipelines/features, pipelines/models,
        ]
      outs:
        - reports/${key}/report.html
        - reports/${key}/predictions.parquet
      metrics:
        - reports/${key}/metrics.json
      plots:
        - reports/${key}/confusion.csv: {template: confusion, x: predicted, y: label}
      meta: {dag: train_gdl, publishes: true}

  # gdl-plus

  features-gdl-plus:
    desc: Split the patients and list their annotated mutations.
    cmd: python -m pipelines.cohort.tumours features gdl_plus gdc_mafs local
    deps: [
      data/validated/gdc_mafs, data/lake/gdc_mafs, data/validated/local, data/lake/local, expectations,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/cohort,
      pipelines/features, pipelines/lake, pipelines/validation,
      ]
    params: [gdl_plus.cohort]
    outs:
      - data/features/gdl_plus/training
      - data/features/gdl_plus/heldout
    meta: {dag: train_gdl}

  train-gdl-plus:
    desc: Train and calibrate gdl-plus.
    cmd: python -m pipelines.models.gdl_plus train
    deps: [
      data/features/gdl_plus/training,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/features,
      pipelines/models/gdl_plus.py, pipelines/models/ensemble.py, pipelines/models/__init__.py,
      pipelines/models/calibration.py, pipelines/models/classifier.py, pipelines/models/export.py,
      pipelines/models/hardware.py, pipelines/models/layers.py, pipelines/models/network.py,
      pipelines/models/training.py,
      ]
    params: [gdl_plus.train, simulated]
    outs:
      - models/gdl-plus
    plots:
      - curves/gdl-plus.csv: {x: epoch, y: validation_accuracy}
    meta: {dag: train_gdl, queue: gpu}

  evaluate-gdl-plus:
    desc: Score held-out tumours and write the report.
    cmd: python -m pipelines.evaluation.gdl_plus evaluate
    deps: [
      models/gdl-plus, curves/gdl-plus.csv, data/features/gdl_plus/training, data/features/gdl_plus/heldout,
      pipelines/__init__.py, pipelines/errors.py, pipelines/stage, pipelines/store, pipelines/evaluation,
      pipelines/features, pipelines/models,
      ]
    outs:
      - reports/gdl-plus/report.html
      - reports/gdl-plus/predictions.parquet
    metrics:
      - reports/gdl-plus/metrics.json
    plots:
      - reports/gdl-plus/confusion.csv: {template: confusion, x: predicted, y: label}
    meta: {dag: train_gdl, publishes: true}
