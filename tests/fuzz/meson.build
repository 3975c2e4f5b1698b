fuzz_targets = [
  'archive',
  'csv_reader',
  'csv_scanner',
  'expression',
  'fixed',
  'json',
  'pattern',
  'records',
  'schema',
  'value',
  'workbook',
]

foreach name : fuzz_targets
  executable(
    name + '_fuzz',
    name + '_fuzz.c',
    dependencies: store_dep,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
