store_sources += files(
  'bucket.c',
  'combination.c',
  'dedupe.c',
  'run_ranges.c',
  'runs.c',
  'slab.c',
  'sort.c',
  'sort_buffer.c',
  'sort_row.c',
  'splitters.c',
)
