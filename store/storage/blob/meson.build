store_sources += files(
  'blob_file.c',
  'content.c',
  'source.c',
  'write_buffer.c',
)
