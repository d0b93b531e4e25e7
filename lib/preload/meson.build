preload_has_libc = cpp.compiles('''
  #include <features.h>
  #if !__GLIBC_PREREQ(2, 34) || !defined(__LP64__)
  #error
  #endif''', name: '64-bit glibc 2.34 or later')
preload_option = get_option('preload').require(
  preload_has_libc and host_machine.cpu_family() in ['x86_64', 'aarch64'],
  error_message: 'the preload needs glibc 2.34 or later on x86-64 or AArch64')

lock2_preload = disabler()
if not preload_option.allowed()
  subdir_done()
endif

# A sanitizer's runtime replaces the same functions. Link-time optimisation would part aliases from their targets.
preload_options = ['b_sanitize=none', 'b_lto=false']
# A distribution's own flags may ask for it too. The libraries are declared by now, and keep theirs.
lib_args += '-fno-lto'

# An archive, so that only what the pthread calls need is linked.
preload_core = static_library('lock2_preload_core', portable_sources + posix_sources + parking_sources['futex'],
  include_directories: internal_includes, cpp_args: lib_args, gnu_symbol_visibility: 'inlineshidden', pic: true,
  override_options: preload_options)

preload_sources = files(
  'binding.cpp', 'c11.cpp', 'cancellation.cpp', 'cond.cpp', 'libc.cpp', 'mutex.cpp', 'proxy.cpp', 'rwlock.cpp',
  'system_calls.cpp')
elf_sources = files('elf.cpp', 'elf_editor.cpp')
preload_sources += elf_sources
preload_link_args = ['-Wl,-z,initfirst,-z,nodelete,-z,now,-Bsymbolic-functions,--hash-style=gnu,--exclude-libs,ALL']
if host_machine.cpu_family() == 'x86_64'
  preload_sources += files('old_cond.cpp')
  preload_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'x86_64.map'
endif

# All that an object built from preload_sources needs, besides cpp_args and link_args.
preload_settings = {
  'include_directories': internal_includes,
  'link_with': preload_core,
  'link_language': 'c',
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': preload_options,
}

# `lock2 check` leaves these to glibc.
preload_waits = files('barrier.cpp', 'semaphore.cpp', 'spin_lock.cpp')

lock2_preload = shared_library('lock2_preload', preload_sources, preload_waits,
  cpp_args: lib_args, link_args: preload_link_args, kwargs: preload_settings, install: true)
