# One row per training or validation sample. Evidence is the share of the model's probes measured, or a count of mutations.
- description: Most samples hold what the model reads
  type: expect_column_values_to_be_between
  kwargs: {column: evidence, min_value: 0.5, mostly: 0.5}
