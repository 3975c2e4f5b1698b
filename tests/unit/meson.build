unit_tests = [
]

foreach name : unit_tests
  program = executable(name + '_test', name + '_test.c', dependencies: [store_dep, cmocka])
  test(name, program, timeout: 600)
endforeach
