store_sources += files(
  'store_dir.c',
)
subdir('blob')
subdir('block')
subdir('kv')
subdir('table')
