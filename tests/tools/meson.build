# A sanitizer's runtime replaces the same lock calls.
if not lock2_command.found() or get_option('b_sanitize') != 'none'
  subdir_done()
endif

# The tests read names and lines from these, whatever the build type.
planted_settings = {
  'dependencies': [test_support, lock2_dep],
  'cpp_args': ['-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
}
planted_options = ['debug=true']
planted_checked = executable('checked', 'planted/linked.cpp', override_options: planted_options + 'optimization=1',
  kwargs: planted_settings + {'cpp_args': planted_settings['cpp_args'] + '-DLOCK2_CHECKED'})
planted_contended = executable('contended', 'planted/contended.cpp', override_options: planted_options + 'optimization=2',
  kwargs: planted_settings)
planted = [
  planted_contended,
  executable('contended_unoptimised', 'planted/contended.cpp', override_options: planted_options + 'optimization=0',
    kwargs: planted_settings),
  executable('ordered', 'planted/ordered.cpp', override_options: planted_options + 'optimization=1', kwargs: planted_settings),
  executable('stuck', 'planted/stuck.cpp', export_dynamic: true, override_options: planted_options + 'optimization=1',
    kwargs: planted_settings),
  executable('waiting', 'planted/waiting.cpp', override_options: planted_options + 'optimization=2',
    cpp_args: planted_settings['cpp_args'], dependencies: planted_settings['dependencies'] + [
      dependency('absl_synchronization', include_type: 'system'), dependency('glib-2.0', include_type: 'system')]),
  executable('launcher', 'planted/launcher.c'),
  executable('server', 'planted/server.c'),
  shared_module('calling', 'planted/calling_plugin.c', override_options: planted_options),
  shared_module('unchecked', 'planted/linked_plugin.c', dependencies: lock2_dep),
  planted_checked,
  executable('checked_plainly', 'planted/linked.cpp', override_options: 'optimization=0', link_args: '-no-pie',
    kwargs: planted_settings + {'cpp_args': ['-DLOCK2_CHECKED', '-fno-pie']}),
  executable('static', 'planted/static.c', link_args: '-static', override_options: planted_options),
]
foreach level : ['0', '2']
  planted += executable('inlined_at_' + level, 'planted/inlined.cpp', override_options: planted_options + f'optimization=@level@')
endforeach
foreach part : ['mutex', 'monitor', 'section', 'nothing']
  planted += executable('checked_but_for_' + part, 'planted/unchecked_part.c', c_args: '-DWITH_' + part,
    objects: planted_checked.extract_all_objects(recursive: false), link_language: 'cpp',
    link_args: ['-s', '-Wl,--gc-sections'], dependencies: planted_settings['dependencies'])
endforeach
planted += executable('checked_with_exports', '../../lib/exports.cpp', cpp_args: '-DLOCK2_CHECKED',
  objects: planted_checked.extract_all_objects(recursive: false), dependencies: planted_settings['dependencies'])
if cpp.has_link_argument('-fuse-ld=mold')
  foreach name, program : {'checked': planted_checked, 'contended': planted_contended}
    planted += executable(name + '_by_mold', objects: program.extract_all_objects(recursive: false),
      link_language: 'cpp', link_args: '-fuse-ld=mold', dependencies: planted_settings['dependencies'])
  endforeach
endif
foreach name, size : {'first': 200, 'second': 2000}
  planted += shared_module(name, 'planted/plugin.c', c_args: [f'-DNAME=@name@_plugin', f'-DSIZE=@size@'],
    override_options: planted_options)
endforeach

foreach name : ['run', 'compare', 'profile', 'waits', 'check', 'following', 'suppressions', 'live']
  test(name, find_program('python3'), args: ['-B', files(f'test_@name@.py')],
    env: {'LOCK2_BUILD': meson.project_build_root()}, depends: [lock2_command, lock2_preload, lock2_recorders, planted],
    suite: 'tools', timeout: 300)
endforeach

unwinder = shared_library('unwinder', 'unwind_caller.cpp',
  '../../tools/record/frame_tables.cpp', '../../tools/record/unwind.cpp',
  include_directories: internal_includes, link_args: '-static-libgcc')
# The recorders lean on marks that the linker makes.
foreach linker : ['lld', 'mold']
  if cpp.has_link_argument('-fuse-ld=' + linker)
    linked = shared_library('unwinder_' + linker, objects: unwinder.extract_all_objects(recursive: false),
      link_language: 'cpp', link_args: ['-static-libgcc', '-fuse-ld=' + linker])
    test('unwinding_' + linker, executable('unwinding_' + linker, 'unwinding.cpp', include_directories: internal_includes,
      link_with: linked, link_args: '-fuse-ld=' + linker, dependencies: [test_support, lock2_dep, cmocka]), suite: 'tools')
  endif
endforeach
foreach name, library : {'analysis': command_parts, 'unwinding': unwinder}
  test(name, executable(name, name + '.cpp', include_directories: internal_includes, link_with: library,
    dependencies: [test_support, lock2_dep, cmocka, tools_deps]), suite: 'tools', timeout: 120)
endforeach
