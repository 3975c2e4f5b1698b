store_sources += files(
  'classify.c',
  'delivery.c',
  'input.c',
  'place.c',
)
subdir('apply')
subdir('bind')
subdir('clean')
subdir('commit')
subdir('dedupe')
subdir('guards')
subdir('read')
