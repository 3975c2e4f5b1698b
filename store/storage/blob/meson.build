store_sources += files(
  'blob_file.c',
  'content.c',
  'source.c',
  'source_delta.c',
  'write_buffer.c',
)
