store_sources += files(
  'clean.c',
  'cleaner.c',
  'emit.c',
  'field.c',
  'infer.c',
  'sequence.c',
  'sort_key.c',
  'values.c',
)
