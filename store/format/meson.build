store_sources += files(
  'compression.c',
  'encoding.c',
  'peek.c',
  'window.c',
)
subdir('csv')
