store_sources += files(
  'apply.c',
  'block_writer.c',
  'merge.c',
)
