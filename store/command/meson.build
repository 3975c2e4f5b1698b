store_sources += files(
  'control.c',
  'define.c',
  'follow.c',
  'rewrite.c',
  'undo.c',
)
