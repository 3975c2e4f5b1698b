store_sources += files(
  'block.c',
  'block_index.c',
  'delta.c',
  'manifest.c',
)
