store_sources += files(
  'classify.c',
  'delivery.c',
  'explain.c',
  'input.c',
  'pass.c',
  'place.c',
)
subdir('apply')
subdir('bind')
subdir('clean')
subdir('commit')
subdir('convert')
subdir('dedupe')
subdir('guards')
subdir('read')
