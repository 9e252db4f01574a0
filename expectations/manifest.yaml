# One row for the array's manifest.
- description: Some probes lie in a CpG island
  type: expect_column_values_to_be_between
  kwargs: {column: island_probes, min_value: 1}
- description: No probe appears twice
  type: expect_column_values_to_be_between
  kwargs: {column: repeated_probes, max_value: 0}
