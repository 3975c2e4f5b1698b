store_sources += files(
  'number.c',
  'reader.c',
  'records.c',
)
