store_sources += files(
  'excerpt.c',
  'findings.c',
  'page.c',
  'pattern.c',
  'planned_batch.c',
  'report.c',
  'summary.c',
)
