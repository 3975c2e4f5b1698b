store_sources += files(
  'clean.c',
  'cleaner.c',
  'emit.c',
  'infer.c',
  'sequence.c',
  'sort_key.c',
  'values.c',
)
