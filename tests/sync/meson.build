# Each file is compiled once, and run against each back end. Only what needs C++20 gets it.
sync_tests = {
  'arrivals': {},
  'atomic_wait': {},
  'sections': {},
  'semaphore': {},
  'cond_any': {'standard': 'c++20'},
  'coroutines': {'standard': 'c++20'},
  'process': {'suite': 'glibc'},
  'checked_process': {'suite': 'glibc', 'source': 'process.cpp', 'args': '-DLOCK2_CHECKED'},
}
foreach name, settings : sync_tests
  cases = static_library('sync_' + name, settings.get('source', name + '.cpp'), cpp_args: settings.get('args', []),
    include_directories: public_includes, dependencies: [cmocka, test_support],
    override_options: ['cpp_std=' + settings.get('standard', 'c++17'), 'optimization=0'])
  foreach build, dependency : unit_deps
    test('sync ' + name + ' ' + build, executable(name + '_' + build, link_whole: cases, dependencies: dependency),
      env: {'BACK_END': build}, suite: ['sync', build + '_' + settings.get('suite', 'portable')], timeout: 180)
  endforeach
endforeach

test('thread-safety analysis of sections', find_program('clang++'), suite: 'sync', timeout: 120, args: [
  '-std=c++20', '-I', meson.project_source_root() / 'include', '-fsyntax-only', '-Wthread-safety', '-Werror',
  '-Xclang', '-verify', files('analysis.cpp'),
])
