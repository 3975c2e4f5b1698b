store_sources += files(
  'gc.c',
  'recompress.c',
)
