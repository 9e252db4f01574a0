  # What the two examples add to dvc.yaml. The deps name all the code, which is safe but reruns more than it must.

  catalog-clinic:
    cmd: python -m pipelines.sources.clinic catalog
    deps: [pipelines]
    params: [clinic, simulated]
    outs:
      - data/catalog/clinic: {persist: true}
    meta: {source: clinic, lists: true}

  ingest-clinic:
    cmd: python -m pipelines.sources.clinic ingest
    deps: [data/catalog/clinic, pipelines]
    outs:
      - data/lake/clinic: {persist: true}
      - data/summary/clinic.json
    meta: {source: clinic}

  validate-clinic:
    cmd: python -m pipelines.validation.release validate clinic
    deps: [data/catalog/clinic, data/summary/clinic.json, expectations, pipelines]
    params: [validation]
    outs: [data/validated/clinic]
    meta: {source: clinic}

  train-shallow:
    cmd: python -m pipelines.models.shallow train
    deps: [data/features/gdl/training, pipelines]
    params: [shallow, simulated]
    outs: [models/shallow]
    plots:
      - curves/shallow.csv: {x: epoch, y: validation_accuracy}
    meta: {dag: train_gdl, queue: gpu}

  evaluate-shallow:
    cmd: python -m pipelines.evaluation.common evaluate shallow gdl
    deps: [models/shallow, curves/shallow.csv, data/features/gdl/training, data/features/gdl/heldout, pipelines]
    outs: [reports/shallow/report.html, reports/shallow/predictions.parquet]
    metrics: [reports/shallow/metrics.json]
    plots:
      - reports/shallow/confusion.csv: {template: confusion, x: predicted, y: label}
    meta: {dag: train_gdl, publishes: true}
