# What lock2 owes a program as glibc does. Each program runs on linked locks, on glibc's, and under the preload.

if not is_variable('preload_harness')
  subdir_done()
endif

contract_dep = declare_dependency(include_directories: include_directories('../preload', '../soak'),
  compile_args: '-D_GNU_SOURCE=', link_args: '-Wl,-z,now', link_with: preload_harness, dependencies: preload_test_deps)
cast = static_library('cast', 'cast.c', '../soak/lock2_kinds.c', '../soak/pthread_kinds.c', link_with: ways,
  dependencies: contract_dep)

contract_tests = {}
foreach name : ['escapes', 'memory', 'priorities', 'sleep', 'stops']
  contract_tests += {name: {'sources': name + '.c', 'args': []}}
endforeach
if can_step
  contract_tests += {'stepping': {'sources': ['stepping.c', 'trial.c'], 'args': '10'}}
endif

foreach name, settings : contract_tests
  program = executable('contract_' + name, settings['sources'], link_with: cast, dependencies: contract_dep,
    link_language: 'c')
  foreach way, env : {'linked': {}, 'on glibc': {}, 'preloaded': {'LD_PRELOAD': lock2_preload.full_path()}}
    if name == 'stepping' and way == 'on glibc'
      continue
    endif
    test('contract ' + name + ' ' + way, program, args: [way == 'linked' ? way : 'pthread', settings['args']], env: env,
      depends: lock2_preload, suite: 'contract', timeout: 180)
  endforeach
endforeach
