store_sources += files(
  'format_file.c',
  'store_dir.c',
)
subdir('blob')
subdir('block')
subdir('kv')
subdir('table')
