store_sources += files(
  'block.c',
  'block_compaction.c',
  'block_index.c',
  'delta.c',
  'manifest.c',
  'row_codec.c',
)
