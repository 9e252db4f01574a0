# One row per tumour. A file without rows is a sample like any other, unless most of a release is like that.
- description: The rows name the sample that the file is listed for
  type: expect_column_values_to_be_in_set
  kwargs: {column: names_its_sample, value_set: [true]}
  meta: {on_failure: quarantine}
- description: The number of mutations is possible for a tumour
  type: expect_column_values_to_be_between
  kwargs: {column: mutations, max_value: {$PARAMETER: max_mutations}}
  meta: {on_failure: quarantine}
- description: Nearly all mutations lie on a human chromosome and change the reference
  type: expect_column_values_to_be_between
  kwargs: {column: odd_share, max_value: 0.2}
  meta: {on_failure: quarantine}
- description: Most tumours have a mutation
  type: expect_column_values_to_be_between
  kwargs: {column: mutations, min_value: 1, mostly: 0.5}
