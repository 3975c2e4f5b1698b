store_sources += files(
  'column_survey.c',
  'key_search.c',
  'sample_file.c',
  'suggest.c',
  'survey.c',
)
