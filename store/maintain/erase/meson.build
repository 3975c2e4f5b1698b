store_sources += files(
  'edit_batch.c',
  'erase.c',
  'erasure.c',
  'pattern.c',
  'relatives.c',
  'search.c',
  'search_rows.c',
  'stored_file.c',
  'write_batches.c',
  'write_files.c',
  'write_rows.c',
)
