store_sources += files(
  'async_writer.c',
  'checksum.c',
  'env.c',
  'file_locks.c',
  'group_commit.c',
  'pages.c',
  'prefetch.c',
  'read.c',
  'reader_table.c',
  'write.c',
)
