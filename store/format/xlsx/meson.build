store_sources += files(
  'part.c',
  'reader.c',
  'sheet.c',
  'strings.c',
  'styles.c',
  'workbook.c',
)
