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
planted = [
  executable('contended', 'planted/contended.cpp', override_options: planted_options + 'optimization=2', kwargs: planted_settings),
  executable('contended_unoptimised', 'planted/contended.cpp', override_options: planted_options + 'optimization=0',
    kwargs: planted_settings),
  executable('ordered', 'planted/ordered.cpp', override_options: planted_options + 'optimization=1', kwargs: planted_settings),
  executable('static', 'planted/static.c', link_args: '-static', override_options: planted_options),
]
foreach name, size : {'first': 200, 'second': 2000}
  planted += shared_module(name, 'planted/plugin.c', c_args: [f'-DNAME=@name@_plugin', f'-DSIZE=@size@'],
    override_options: planted_options)
endforeach

foreach name : ['run', 'compare', 'profile', 'check']
  test(name, find_program('python3'), args: ['-B', files(f'test_@name@.py')],
    env: {'LOCK2_BUILD': meson.project_build_root()}, depends: [lock2_command, lock2_preload, lock2_recorders, planted],
    suite: 'tools', timeout: 300)
endforeach

unwinder = shared_library('unwinder', 'unwind_caller.cpp', '../../tools/record/unwind.cpp',
  include_directories: internal_includes, link_args: '-static-libgcc')
foreach name, library : {'analysis': command_parts, 'unwinding': unwinder}
  test(name, executable(name, name + '.cpp', include_directories: internal_includes, link_with: library,
    dependencies: [test_support, lock2_dep, cmocka]), suite: 'tools', timeout: 120)
endforeach
