store_sources += files(
  'backup.c',
  'check.c',
  'compact.c',
  'copier.c',
  'file_copy.c',
  'job.c',
  'recount.c',
  'upgrade.c',
  'verify.c',
)
subdir('erase')
subdir('repair')
