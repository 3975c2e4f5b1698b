unit_tests = [
  'csv_bytes',
  'csv_dialect',
  'csv_property',
  'csv_reader',
  'dump',
  'key',
  'lock',
  'name',
  'runs',
  'schema',
  'store_fault',
  'text',
  'value',
]

foreach name : unit_tests
  program = executable(name + '_test', name + '_test.c', dependencies: [store_dep, cmocka])
  test(name, program, timeout: 600)
endforeach
