store_sources += files(
  'bucket.c',
  'dedupe.c',
  'loser_tree.c',
  'runs.c',
  'slab.c',
  'sort.c',
  'sort_buffer.c',
  'sort_row.c',
  'splitters.c',
)
