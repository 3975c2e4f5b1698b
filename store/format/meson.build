store_sources += files(
  'compression.c',
  'dialect.c',
  'encoding.c',
  'peek.c',
  'trailer.c',
  'window.c',
)
subdir('csv')
