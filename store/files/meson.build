store_sources += files(
  'commit.c',
  'directory.c',
  'handle.c',
  'hidden_exit.c',
  'marker.c',
  'open_file.c',
  'recover.c',
  'rename.c',
  'role.c',
  'stream.c',
  'twin.c',
  'write.c',
)
