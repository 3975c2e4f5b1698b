store_sources += files(
  'build.c',
  'check.c',
  'clauses.c',
  'emit.c',
  'expression.c',
  'names.c',
  'resolve.c',
  'signature.c',
)
