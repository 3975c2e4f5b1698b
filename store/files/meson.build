store_sources += files(
  'directory.c',
  'finalize.c',
  'handle.c',
  'hidden_exit.c',
  'marker.c',
  'open_file.c',
  'recover.c',
  'rename.c',
  'rotated_copy.c',
  'stream.c',
  'write.c',
)
