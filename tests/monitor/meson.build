# Each file in portable/ and linux/ is a program. They use states.c and the unit tests' support.

monitor_support = declare_dependency(
  link_with: static_library('monitor_states', 'states.c', dependencies: [lock2_dep, test_support]),
  include_directories: '.', dependencies: [test_support, lock2_dep, cmocka])

foreach name : ['portable/calls', 'portable/races']
  program = executable('monitor_' + fs.name(name), name + '.c', dependencies: monitor_support, link_language: 'c')
  test('monitor ' + fs.name(name), program, suite: 'monitor', timeout: 180)
endforeach
