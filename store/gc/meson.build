store_sources += files(
  'compaction.c',
  'gc.c',
  'pace.c',
  'plan_rewrite.c',
  'segment_rewrite.c',
  'source_diff.c',
  'source_pairing.c',
  'source_rewrite.c',
)
