store_sources += files(
  'control.c',
  'define.c',
  'follow.c',
  'replay.c',
  'retention.c',
  'rewrite.c',
  'submit.c',
  'undo.c',
)
