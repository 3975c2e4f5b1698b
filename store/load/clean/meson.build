store_sources += files(
  'clean.c',
  'emit.c',
  'field.c',
  'infer.c',
  'sequence.c',
  'vector_cleaner.c',
)
