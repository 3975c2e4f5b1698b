store_sources += files(
  'resume.c',
  'scan.c',
  'scan_workers.c',
  'speculation.c',
)
