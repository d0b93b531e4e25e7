# Each file in portable/, posix/ and glibc/ is a program, and runs against each back end.

support_includes = include_directories('support')
support_library = static_library('support', 'support/support.c', 'support/child.c',
  include_directories: public_includes, dependencies: threads)
test_support = declare_dependency(include_directories: support_includes, link_with: support_library)

unit_tests = {
  'portable': ['atomic', 'cond', 'deadlines', 'exclusion', 'lifetime', 'observation', 'once', 'recursive', 'rwlock',
               'spin', 'upgrade', 'waiter'],
  'posix': ['environment', 'fork', 'misuse', 'signals'],
  'glibc': ['abandon', 'copies', 'idle'],
}

unit_deps = {}
foreach build : ['futex', 'semaphore']
  unit_library = lock2_static
  if build != parking
    unit_library = static_library('lock2_' + build,
      portable_sources + posix_sources + system_call_sources + parking_sources[build],
      include_directories: internal_includes, cpp_args: lib_args, dependencies: threads)
  endif
  unit_dep = declare_dependency(include_directories: public_includes, link_with: unit_library,
    compile_args: build == 'semaphore' ? '-DSIGNAL_WAKES_ALL=true' : [], dependencies: [test_support, cmocka, threads])
  unit_deps += {build: unit_dep}
  ways = static_library('ways_' + build, 'support/ways.c', dependencies: unit_dep)
  plugin = shared_module('plugin_' + build, 'support/plugin.c', link_whole: ways, dependencies: unit_dep)
  foreach directory, names : unit_tests
    foreach name : names
      program = executable(name + '_' + build, directory / name + '.c',
        link_with: ways, dependencies: unit_dep, link_language: 'c')
      test(name + ' ' + build, program, args: name == 'copies' ? plugin : [], suite: ['unit', build, build + '_' + directory], timeout: 180)
    endforeach
  endforeach
endforeach

test('symbols', find_program('symbols.sh'), args: [lock2_shared, meson.project_source_root() / 'include'], suite: 'unit')

# ./dev soak builds and runs these, on the same builds of the library.
soak_sources = files('../soak/lock2_kinds.c', '../soak/pthread_kinds.c', '../soak/work.c')
foreach build, dependency : unit_deps
  executable('soak_' + build, '../soak/soak.c', '../soak/phase.c', soak_sources,
    dependencies: dependency, link_language: 'c', build_by_default: false)
endforeach
