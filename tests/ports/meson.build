# The C suite, as "./dev ports" runs it on other targets.
is_windows = host_machine.system() == 'windows'
suite_dir = meson.project_source_root() / 'tests/unit/support'

port_dep = declare_dependency(include_directories: include_directories('cmocka', '../unit/support'),
  dependencies: [lock2_dep, threads], link_args: is_windows ? ['-static', '-pthread'] : [])
port_support = static_library('port_support',
  'cmocka/cmocka.c', suite_dir / 'support.c', suite_dir / 'ways.c', is_windows ? [] : suite_dir / 'child.c',
  dependencies: port_dep)

test('contract', executable('contract', 'contract.cpp', cpp_args: lib_args, include_directories: internal_includes,
  dependencies: port_dep, link_with: port_support, link_language: 'c'), timeout: 180)

foreach path : get_option('port_tests')
  name = fs.name(fs.parent(path)) + '_' + fs.stem(path)
  test(name, executable(name, meson.project_source_root() / path,
    dependencies: port_dep, link_with: port_support, link_language: 'c'), timeout: 300)
endforeach

if wants_shared
  test('shared', executable('shared', '../packaging/consumer.c', dependencies: lock2_shared_dep))
endif
