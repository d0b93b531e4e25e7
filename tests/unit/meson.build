# Each file in portable/, posix/ and glibc/ is a program, and runs against each back end.

support_includes = include_directories('support')
support_library = static_library('support', 'support/support.c', 'support/child.c',
  include_directories: public_includes, dependencies: threads)
test_support = declare_dependency(include_directories: support_includes, link_with: support_library)

unit_tests = {
  'portable': ['atomic', 'cond', 'deadlines', 'exclusion', 'lifetime', 'observation', 'once', 'recursive', 'rwlock',
               'spin', 'upgrade', 'wait', 'waiter'],
  'posix': ['environment', 'fairness', 'fork', 'misuse', 'signals'],
  'glibc': ['abandon', 'copies', 'idle'],
}

# The back ends differ in one file.
unit_deps = {}
foreach build : ['futex', 'semaphore']
  unit_library = lock2_static
  if build != parking
    unit_library = static_library('lock2_' + build, parking_sources[build],
      objects: lock2_static.extract_objects(portable_sources + posix_sources + system_call_sources),
      include_directories: internal_includes, cpp_args: lib_args, dependencies: threads)
  endif
  unit_deps += {build: declare_dependency(include_directories: public_includes, link_with: unit_library,
    dependencies: [test_support, cmocka, threads])}
endforeach

unit_headers = declare_dependency(include_directories: public_includes, dependencies: [test_support, cmocka])
ways = static_library('ways', 'support/ways.c', dependencies: unit_headers)
plugins = {}
foreach build, dependency : unit_deps
  plugins += {build: shared_module('plugin_' + build, 'support/plugin.c', link_whole: ways, dependencies: dependency)}
endforeach

foreach directory, names : unit_tests
  foreach name : names
    cases = static_library('unit_' + name, directory / name + '.c', dependencies: unit_headers)
    foreach build, dependency : unit_deps
      program = executable(name + '_' + build, link_whole: cases, link_with: ways, dependencies: dependency, link_language: 'c')
      test(name + ' ' + build, program, args: name == 'copies' ? plugins[build] : [],
        suite: ['unit', build, build + '_' + directory], timeout: 180)
    endforeach
  endforeach
endforeach

reload_host = executable('reload_host', 'reload/host.c', include_directories: public_includes)
foreach kind, dependency : {'static': lock2_dep, 'shared': lock2_shared_dep}
  test('reload ' + kind, reload_host, args: shared_module('reloaded_' + kind, 'reload/plugin.c', dependencies: dependency),
    suite: 'unit')
endforeach

test('symbols', find_program('symbols.sh'), args: [lock2_shared, meson.project_source_root() / 'include'], suite: 'unit')

# ./dev soak builds and runs these, on the same builds of the library.
soak_sources = files('../soak/lock2_kinds.c', '../soak/pthread_kinds.c', '../soak/work.c')
foreach build, dependency : unit_deps
  executable('soak_' + build, '../soak/soak.c', '../soak/phase.c', soak_sources,
    link_with: ways, dependencies: dependency, link_language: 'c', build_by_default: false)
endforeach
