project('lock2', 'c', 'cpp',
  version: run_command('packaging/version.py', check: true).stdout().strip(),
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release', 'b_ndebug=if-release', 'c_std=c11', 'cpp_std=c++20', 'warning_level=2', 'default_library=both',
  ])

fs = import('fs')
cpp = meson.get_compiler('cpp')
threads = dependency('threads')

# Reading the header also makes a change of version reconfigure the build.
abi_version = fs.read('include/lock2/version.h').split('#define LOCK2_ABI_VERSION')[1].split()[0]

public_includes = include_directories('include')
internal_includes = include_directories('.', 'include')

# The libraries need libc alone, so they are linked as C. Cancellation unwinds through them.
lib_args = cpp.get_supported_arguments(
  '-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fno-semantic-interposition',
  '-fasynchronous-unwind-tables', '-ffunction-sections', '-fdata-sections', '-Wconversion', '-Wshadow',
  '-include' + meson.current_source_dir() / 'platform/libc_only.h')

portable_sources = files(fs.read('sources.txt').split())
subdir('platform')

lib_sources = portable_sources + platform_sources
lib_deps = platform_deps
subdir('lib/uring')

# A subproject builds only what its parent links.
library_kind = get_option('default_library')
wants_static = library_kind != 'shared'
wants_shared = library_kind == 'shared' or (library_kind == 'both' and not meson.is_subproject())

# lib/exports.cpp has to be the first to include the headers, which a parent's unity build would spoil.
lib_options = ['unity=off']

# The two cannot share objects: a plugin that links the static library must export none of it.
lock2_static = static_library('lock2', lib_sources,
  include_directories: internal_includes, cpp_args: lib_args, dependencies: lib_deps, override_options: lib_options,
  gnu_symbol_visibility: 'inlineshidden', pic: true, build_by_default: wants_static, install: wants_static)
lock2_shared = shared_library('lock2', lib_sources,
  include_directories: internal_includes, cpp_args: lib_args + '-DLOCK2_BUILDING_SHARED', dependencies: lib_deps,
  override_options: lib_options, gnu_symbol_visibility: 'inlineshidden', link_language: 'c',
  soversion: abi_version, build_by_default: wants_shared, install: wants_shared)

lock2_dep = declare_dependency(include_directories: public_includes, link_with: lock2_static, dependencies: platform_deps)
lock2_shared_dep = declare_dependency(include_directories: public_includes, link_with: lock2_shared, dependencies: threads)
meson.override_dependency('lock2', wants_static ? lock2_dep : lock2_shared_dep)

install_subdir('include/lock2', install_dir: get_option('includedir'))
subdir('packaging')
subdir('tools/gdb')

if not meson.is_subproject() or get_option('preload').enabled() or get_option('tools').enabled()
  subdir('lib/preload')
  subdir('tools')
endif
if get_option('tests')
  subdir('tests')
endif
if get_option('port_tests').length() != 0
  subdir('tests/ports')
  if lock2_preload.found() and not get_option('tests')
    subdir('tests/preload/elf')
  endif
endif
if get_option('examples')
  subdir('examples/monitor')
  subdir('examples/waiters')
  subdir('examples/engines')
endif
if get_option('benchmarks')
  subdir('bench')
endif
