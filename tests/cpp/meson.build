cpp_test_deps = [lock2_dep, cmocka, test_support]

# Unoptimised, since compiling takes longer than running.
cpp_tests = {
  'types': {'source': 'types.cpp', 'options': [], 'args': []},
  'types without exceptions': {
    'source': 'types.cpp', 'options': ['cpp_std=c++17', 'cpp_eh=none', 'cpp_rtti=false'], 'args': [],
  },
  'upgrades': {'source': 'upgrades.cpp', 'options': ['cpp_std=c++17'], 'args': []},
  'cancellation': {'source': 'cancellation.cpp', 'options': ['cpp_std=c++17'], 'args': []},
  'timeouts': {
    'source': 'timeouts.cpp', 'options': ['cpp_std=c++17'],
    'args': ['-fsanitize=signed-integer-overflow,float-cast-overflow', '-fsanitize-undefined-trap-on-error'],
  },
}
foreach name, settings : cpp_tests
  program = executable(name.underscorify(), settings['source'], dependencies: cpp_test_deps,
    cpp_args: settings['args'], override_options: settings['options'] + 'optimization=0')
  test('C++ ' + name, program, suite: 'cpp', timeout: 120)
endforeach

foreach source, standard : {'misuse.c': 'c11', 'misuse.cpp': 'c++17', 'misuse_of_upgrades.cpp': 'c++17'}
  test('thread-safety analysis of ' + source, find_program('clang'), suite: 'cpp', timeout: 120, args: [
    '-std=' + standard, '-I', meson.project_source_root() / 'include', '-fsyntax-only', '-Wthread-safety', '-Werror',
    '-Xclang', '-verify', files(source),
  ])
endforeach

# Clang gets unique_lock and shared_lock from detail/analysed_locks.hpp.
clang_types = custom_target(output: 'clang_types.o', input: 'types.cpp', depfile: 'clang_types.d', command: [
  find_program('clang++'), '-std=c++17', '-fPIE', '-I', meson.project_source_root() / 'include',
  '-I', meson.project_source_root() / 'tests/unit/support', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
])
test('C++ types under Clang', executable('clang_types', clang_types, dependencies: cpp_test_deps, link_language: 'cpp'),
  suite: 'cpp', timeout: 120)

foreach name : ['macros', 'mixed_settings', 'module', 'old_standard']
  test('headers ' + name, find_program('headers' / name + '.sh'), args: [meson.project_source_root(), lock2_static],
    suite: 'cpp', timeout: 120)
endforeach

foreach build, library : unit_deps
  debuggee = executable('debuggee_' + build, 'debuggee.cpp', dependencies: library,
    override_options: ['optimization=0', 'debug=true'])
  # One arena keeps the core file small.
  test('gdb printers ' + build, find_program('gdb'), suite: 'cpp', timeout: 120, env: {'MALLOC_ARENA_MAX': '1'}, args: [
    '-nx', '-batch', '-iex', 'set debuginfod enabled off', '-x', files('../../tools/gdb/lock2_gdb.py'),
    '-x', files('gdb_printers.py'), '-ex', 'quit 2', debuggee,
  ])
endforeach
