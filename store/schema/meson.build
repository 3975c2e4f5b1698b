store_sources += files(
  'builder.c',
  'clause.c',
  'column.c',
  'dump.c',
  'file_options.c',
  'layout.c',
  'option.c',
  'parse.c',
  'parser.c',
  'resolve.c',
  'schema.c',
  'setting.c',
  'sql_type.c',
  'table.c',
  'token.c',
)
subdir('copybook')
