# One row per methylation sample.
- description: No beta is below 0
  type: expect_column_values_to_be_between
  kwargs: {column: lowest, min_value: 0}
  meta: {on_failure: quarantine}
- description: No beta is above 1
  type: expect_column_values_to_be_between
  kwargs: {column: highest, max_value: 1}
  meta: {on_failure: quarantine}
- description: Enough probes are measured
  type: expect_column_values_to_be_between
  kwargs: {column: missing_share, max_value: {$PARAMETER: max_missing}}
  meta: {on_failure: quarantine}
- description: No probe appears twice
  type: expect_column_values_to_be_between
  kwargs: {column: repeated_probes, max_value: 0}
  meta: {on_failure: quarantine}
- description: The probes are those of the other samples
  type: expect_column_values_to_be_in_set
  kwargs: {column: usual_probes, value_set: [true]}
  meta: {on_failure: quarantine}
- description: Most betas are low or high, as in all but a few tumours
  type: expect_column_values_to_be_between
  kwargs: {column: middle_share, max_value: 0.65}
  meta: {on_failure: warn}
