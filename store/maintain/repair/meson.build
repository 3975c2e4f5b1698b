store_sources += files(
  'batches.c',
  'catalog.c',
  'files.c',
  'rebuild.c',
  'repair.c',
  'rows.c',
  'run.c',
  'sources.c',
  'table.c',
)
