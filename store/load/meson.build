store_sources += files(
  'classify.c',
  'classify_cells.c',
  'delivery.c',
  'explain.c',
  'input.c',
  'pass.c',
  'place.c',
  'plan.c',
)
subdir('apply')
subdir('bind')
subdir('clean')
subdir('commit')
subdir('convert')
subdir('dedupe')
subdir('guards')
subdir('read')
