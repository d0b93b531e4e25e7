# The suite, as "./dev ports" runs it on other targets.
is_windows = host_machine.system() == 'windows'

time_t_bytes = cpp.sizeof('time_t', prefix: '#include <time.h>')
assert(time_t_bytes == meson.get_external_property('time_t_bytes', time_t_bytes), 'time_t has the wrong size for this port')

port_dep = declare_dependency(include_directories: include_directories('cmocka', '../unit/support', '../monitor'),
  dependencies: [lock2_dep, threads], link_args: is_windows ? ['-static', '-pthread'] : [])
port_support = static_library('port_support',
  'cmocka/cmocka.c', '../unit/support/support.c', is_windows ? [] : '../unit/support/child.c', dependencies: port_dep)
suite_support = {
  'cpp': [],
  'unit': static_library('port_ways', '../unit/support/ways.c', dependencies: port_dep),
  'monitor': static_library('port_states', '../monitor/states.c', dependencies: port_dep),
}

test('contract', executable('contract', 'contract.cpp', cpp_args: lib_args, include_directories: internal_includes,
  dependencies: port_dep, link_with: port_support, link_language: 'c'), timeout: 180)

if is_windows
  test('reload', executable('reload_host', '../unit/reload/host.c', include_directories: public_includes),
    args: shared_module('reloaded', '../unit/reload/plugin.c', dependencies: lock2_dep, link_args: '-static'), timeout: 180)
endif

if host_machine.cpu_family() == 'aarch64'
  static_library('counter', 'counter.cpp', include_directories: internal_includes)
endif

preload_env = {}
if lock2_preload.found()
  suite_support += {'preload': static_library('port_harness', '../preload/harness.c', c_args: '-D_GNU_SOURCE', dependencies: port_dep)}
  # LD_PRELOAD is for the guest, not for qemu itself.
  preload_env = {
    'QEMU_SET_ENV': 'LD_PRELOAD=' + lock2_preload.full_path(),
    'PLUGIN': shared_module('port_plugin', '../preload/plugin.c').full_path(),
  }
  elf_test_deps = [port_dep, declare_dependency(link_with: port_support)]
endif

foreach path : get_option('port_tests')
  suite = path.split('/')[1]
  if suite == 'preload' and not lock2_preload.found()
    continue
  endif
  name = suite + '_' + fs.stem(path)
  program = executable(name, meson.project_source_root() / path, c_args: suite == 'preload' ? '-D_GNU_SOURCE' : [],
    dependencies: port_dep, link_with: [suite_support[suite], port_support], link_language: suite == 'cpp' ? 'cpp' : 'c')
  test(name, program, env: suite == 'preload' ? preload_env : {}, timeout: 300)
endforeach

if wants_shared
  test('shared', executable('shared', '../packaging/consumer.c', dependencies: lock2_shared_dep))
endif
