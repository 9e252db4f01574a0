# One row per sample of any source. `on_failure` is reject (the default), quarantine or warn.
- description: The file is readable
  type: expect_column_values_to_be_null
  kwargs: {column: fault}
  meta: {on_failure: quarantine}
- description: The patient belongs to one cancer type
  type: expect_column_values_to_be_between
  kwargs: {column: types_of_patient, max_value: 1}
  meta: {on_failure: quarantine}
- description: The same data is not listed for another patient
  type: expect_column_values_to_be_between
  kwargs: {column: patients_of_data, max_value: 1}
  meta: {on_failure: quarantine}
- description: The sample has a name
  type: expect_column_values_to_match_regex
  kwargs: {column: sample, regex: '\S'}
