unit_tests = [
  'batch',
  'blob',
  'block',
  'column_set',
  'csv_bytes',
  'csv_dialect',
  'csv_property',
  'csv_reader',
  'dump',
  'error',
  'format_file',
  'inode',
  'key',
  'kv',
  'lock',
  'name',
  'runs',
  'schema',
  'serial',
  'state_machine',
  'store_fault',
  'text',
  'value',
]

foreach name : unit_tests
  program = executable(name + '_test', name + '_test.c', dependencies: [store_dep, cmocka])
  test(name, program, timeout: 600)
endforeach
