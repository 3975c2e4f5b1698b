store_sources += files(
  'check.c',
  'copy.c',
  'upgrade.c',
)
