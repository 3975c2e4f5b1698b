store_sources += files(
  'arena.c',
  'calendar.c',
  'cast.c',
  'decimal.c',
  'evaluator.c',
  'functions.c',
  'regex.c',
  'text.c',
  'verify.c',
)
