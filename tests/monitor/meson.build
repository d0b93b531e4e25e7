# Each C or C++ file in portable/ and linux/ is a program. They use states.c and the unit tests' support.

monitor_support = declare_dependency(
  link_with: static_library('monitor_states', 'states.c', dependencies: [lock2_dep, test_support]),
  include_directories: '.', dependencies: [test_support, lock2_dep, cmocka])

monitor_tests = ['portable/bias.c', 'portable/calls.c', 'portable/races.c', 'portable/records.c']

if host_machine.system() == 'linux'
  monitor_tests += ['linux/process.c', 'linux/synchronized.cpp']
  test('monitor life cycle', find_program('linux/life_cycle.sh'), suite: 'monitor', timeout: 180,
    args: executable('monitor_life_cycle', '../../examples/monitor/life_cycle.c', dependencies: lock2_dep))
endif

foreach source : monitor_tests
  program = executable('monitor_' + fs.stem(source), source, dependencies: monitor_support,
    override_options: source.endswith('.cpp') ? ['optimization=0'] : [],
    c_args: '-DLOCK2_SHARED_LIBRARY="@0@"'.format(lock2_shared.full_path()))
  test('monitor ' + fs.stem(source), program, suite: 'monitor', timeout: 180, depends: lock2_shared)
endforeach
