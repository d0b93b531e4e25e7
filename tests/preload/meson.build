# Each program runs on glibc alone, which shows that it asks for nothing else, and then under the preload.

if not lock2_preload.found() or get_option('b_sanitize') != 'none'
  subdir_done()
endif

preload_test_args = ['-D_GNU_SOURCE', '-fno-lto']
preload_test_deps = [test_support, lock2_dep, cmocka]
can_step = host_machine.cpu_family() == 'x86_64'
preload_harness = static_library('harness', 'harness.c', can_step ? 'stepper.c' : [], c_args: preload_test_args,
  dependencies: preload_test_deps)
preload_program = {'link_with': preload_harness, 'dependencies': preload_test_deps, 'link_language': 'c'}

preload_plugin = shared_module('plugin', 'plugin.c')
preload_early = shared_module('early', 'early.c', c_args: preload_test_args, link_args: '-Wl,-z,initfirst')
preload_wrappers = shared_module('wrappers', 'wrappers.c')
preload_lock_wrapper = shared_module('lock_wrapper', 'lock_wrapper.c', c_args: preload_test_args)
preload_test_env = {
  'LOCK_WRAPPER': preload_lock_wrapper.full_path(),
  'PLUGIN': preload_plugin.full_path(),
  'EARLY': preload_early.full_path(),
  'WRAPPERS': preload_wrappers.full_path(),
}

preload_tests = {
  'unwinding': executable('unwinding', 'cancellation.c', c_args: preload_test_args + '-fexceptions',
    kwargs: preload_program),
}
preload_names = ['cancellation', 'cond', 'confined', 'fork', 'loading', 'mutex', 'rwlock', 'signals', 'symbols', 'waits']
if can_step
  preload_names += 'stepping'
endif
foreach name : preload_names
  preload_tests += {name: executable(name, name + '.c', c_args: preload_test_args, kwargs: preload_program)}
endforeach

foreach name, program : preload_tests
  foreach way, env : {'on glibc': {}, 'preloaded': {'LD_PRELOAD': lock2_preload.full_path()}}
    test(name + ' ' + way, program, env: preload_test_env + env,
      depends: [lock2_preload, preload_plugin, preload_early, preload_wrappers, preload_lock_wrapper],
      suite: 'preload', timeout: 180)
  endforeach
endforeach

random_calls = executable('random_calls', 'random_calls.c', c_args: preload_test_args, kwargs: preload_program)
test('differential', find_program('differential.sh'), args: [random_calls, lock2_preload], suite: 'preload',
  timeout: 180)
test('exports', find_program('exports.sh'), args: lock2_preload, suite: 'preload')

elf_test_deps = [test_support, lock2_dep, cmocka]
subdir('elf')
