store_sources += files(
  'check.c',
  'copy.c',
  'folder.c',
  'pack.c',
  'reclaim.c',
)
