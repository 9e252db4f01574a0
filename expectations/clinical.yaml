# Clinical data only reaches reports, so an odd value is worth a look but excludes nobody.
- description: Age is between 0 and 120 years
  type: expect_column_values_to_be_between
  kwargs: {column: age, min_value: 0, max_value: 120}
  meta: {on_failure: warn}
- description: Sex is female, male or unknown
  type: expect_column_values_to_be_in_set
  kwargs: {column: sex, value_set: [female, male, ""]}
  meta: {on_failure: warn}
- description: Stage is I to IV or unknown
  type: expect_column_values_to_be_in_set
  kwargs: {column: stage, value_set: [I, II, III, IV, ""]}
  meta: {on_failure: warn}
