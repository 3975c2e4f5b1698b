store_sources += files(
  'advice.c',
  'columns.c',
  'control.c',
  'define.c',
  'follow.c',
  'net_effect.c',
  'replay.c',
  'retention.c',
  'rewrite.c',
  'submit.c',
  'undo.c',
  'undo_check.c',
)
