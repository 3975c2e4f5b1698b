store_sources += files(
  'directory.c',
  'finalize.c',
  'marker.c',
  'open.c',
  'open_file.c',
  'parts.c',
  'recover.c',
  'rename.c',
  'rotated_copy.c',
  'stream.c',
  'table_files.c',
  'write.c',
)
