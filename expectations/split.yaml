# One row per sample of a model's cohort.
- description: No patient is on two sides of the split
  type: expect_column_values_to_be_between
  kwargs: {column: sides_of_patient, max_value: 1}
- description: No sample is in the cohort twice
  type: expect_column_values_to_be_unique
  kwargs: {column: sample}
- description: There are training, validation and test patients
  type: expect_column_distinct_values_to_contain_set
  kwargs: {column: split, value_set: [train, validation, test]}
- description: There are at least two classes to learn
  type: expect_column_unique_value_count_to_be_between
  kwargs: {column: training_label, min_value: 2}
