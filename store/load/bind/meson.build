store_sources += files(
  'bind.c',
  'binder.c',
  'binding.c',
  'header_resolver.c',
  'lacking.c',
  'original.c',
  'part_cursor.c',
  'query.c',
)
