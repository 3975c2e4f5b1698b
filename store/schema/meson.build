store_sources += files(
  'builder.c',
  'clause.c',
  'column.c',
  'dump.c',
  'option.c',
  'parse.c',
  'parser.c',
  'resolve.c',
  'schema.c',
  'sql_type.c',
  'table.c',
  'token.c',
)
