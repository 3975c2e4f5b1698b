store_sources += files(
  'cut.c',
  'guards.c',
)
