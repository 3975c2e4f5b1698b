store_sources += files(
  'conversion.c',
  'converter.c',
)
