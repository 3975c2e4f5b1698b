store_sources += files(
  'footer.c',
  'read.c',
  'resume.c',
  'scan.c',
  'scan_workers.c',
  'speculation.c',
)
