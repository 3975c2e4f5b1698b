store_sources += files(
  'apply.c',
  'block_writer.c',
  'key_sample.c',
  'merge.c',
)
