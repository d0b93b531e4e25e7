project('lock2', 'c', 'cpp',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'b_ndebug=if-release', 'c_std=c11', 'cpp_std=c++20', 'warning_level=2'])

fs = import('fs')
cpp = meson.get_compiler('cpp')
threads = dependency('threads')

public_includes = include_directories('include')
internal_includes = include_directories('.', 'include')

# The libraries need libc alone, so they are linked as C. Cancellation unwinds through them.
lib_args = cpp.get_supported_arguments(
  '-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fasynchronous-unwind-tables', '-Wconversion', '-Wshadow')

portable_sources = files(fs.read('sources.txt').split())
posix_sources = files('platform/posix/barrier.cpp', 'platform/posix/fork_epoch.cpp', 'platform/posix/process.cpp')
system_call_sources = files('platform/posix/system_calls.cpp')
parking_sources = {
  'futex': files('platform/park/futex.cpp'),
  'semaphore': files('platform/park/semaphore.cpp'),
}

lib_sources = portable_sources + posix_sources + system_call_sources + parking_sources[get_option('parking')]
lib_deps = [threads]
subdir('lib/uring')

lock2_static = static_library('lock2', lib_sources,
  include_directories: internal_includes, cpp_args: lib_args, dependencies: lib_deps,
  gnu_symbol_visibility: 'hidden', pic: true, install: true)
lock2_shared = shared_library('lock2', lib_sources,
  include_directories: internal_includes, cpp_args: lib_args + '-DLOCK2_BUILDING_SHARED', dependencies: lib_deps,
  gnu_symbol_visibility: 'inlineshidden', link_language: 'c', version: meson.project_version(), install: true)

lock2_dep = declare_dependency(include_directories: public_includes, link_with: lock2_static, dependencies: threads)
lock2_shared_dep = declare_dependency(include_directories: public_includes, link_with: lock2_shared, dependencies: threads)
meson.override_dependency('lock2', lock2_dep)

install_subdir('include/lock2', install_dir: get_option('includedir'))
import('pkgconfig').generate(lock2_shared, description: 'Fast, fair locks behind a C ABI')

subdir('lib/preload')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
if get_option('examples')
  subdir('examples/monitor')
  subdir('examples/waiters')
  subdir('examples/engines')
endif
if get_option('benchmarks')
  subdir('bench')
endif
