store_sources += files(
  'cut.c',
  'guards.c',
  'hold_when.c',
)
