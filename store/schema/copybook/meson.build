store_sources += files(
  'entry.c',
  'fields.c',
  'picture.c',
  'source.c',
)
