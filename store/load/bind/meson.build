store_sources += files(
  'binding.c',
  'header_resolver.c',
  'lacking.c',
  'original.c',
)
