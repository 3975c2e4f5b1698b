store_sources += files(
  'bucket.c',
  'combination.c',
  'dedupe.c',
  'loser_tree.c',
  'runs.c',
  'sort.c',
  'sort_buffer.c',
  'sort_row.c',
  'splitters.c',
)
