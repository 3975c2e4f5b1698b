store_sources += files(
  'clean.c',
  'cleaner.c',
  'currencies.c',
  'emit.c',
  'infer.c',
  'sequence.c',
  'sort_key.c',
  'totals.c',
  'values.c',
)
