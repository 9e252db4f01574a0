# The full profile, on the reference data: one gene's 33 probes in place of whole arrays, and no GEO series.
extends: full

geo_series:
  discovery_days: 0
  accessions: {}

cancernet:
  clusters: {rule: probes}

gate:
  floors: {cancernet: 0.35}
