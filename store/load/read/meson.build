store_sources += files(
  'read.c',
  'resume.c',
  'scan.c',
  'scan_workers.c',
  'speculation.c',
)
