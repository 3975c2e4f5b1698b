store_sources += files(
  'collation.c',
  'currency.c',
  'date.c',
  'date_format.c',
  'datetime.c',
  'detect.c',
  'key.c',
  'number.c',
  'value.c',
)
