store_sources += files(
  'budget.c',
  'buffer.c',
  'chore.c',
  'clock.c',
  'crew.c',
  'disk.c',
  'error.c',
  'memory.c',
  'numbers.c',
  'scratch.c',
  'squeeze.c',
  'text.c',
)
