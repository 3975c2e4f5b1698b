fuzz_targets = [
  'csv_reader',
  'csv_scanner',
  'records',
  'schema',
  'value',
]

foreach name : fuzz_targets
  executable(
    name + '_fuzz',
    name + '_fuzz.c',
    dependencies: store_dep,
    link_args: '-fsanitize=fuzzer',
  )
endforeach
