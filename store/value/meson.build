store_sources += files(
  'collation.c',
  'date.c',
  'datetime.c',
  'detect.c',
  'key.c',
  'number.c',
  'value.c',
)
