store_sources += files(
  'binding.c',
  'header_resolver.c',
  'original.c',
)
