store_sources += files(
  'footer.c',
  'occurrence.c',
  'read.c',
  'resume.c',
  'scan.c',
  'scan_workers.c',
  'scanned_parts.c',
  'speculation.c',
  'visit.c',
)
