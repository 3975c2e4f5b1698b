store_sources += files(
  'array.c',
  'flatten.c',
  'names.c',
  'reader.c',
  'template.c',
)
