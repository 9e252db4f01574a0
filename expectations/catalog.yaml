# One row per project, series or sheet that a source was asked for.
- description: Every project, series or sheet has a usable sample
  type: expect_column_values_to_be_between
  kwargs: {column: usable, min_value: 1}
- description: Every listed file was ingested
  type: expect_column_values_to_be_between
  kwargs: {column: not_ingested, max_value: 0}
- description: No more than a few samples of a project are quarantined
  type: expect_column_pair_values_a_to_be_greater_than_b
  kwargs: {column_A: may_be_quarantined, column_B: quarantined, or_equal: true}
