# Chooses platform_sources and platform_deps. The preload and some tests put their own sets together from the parts.
posix_sources = []
system_call_sources = files('posix/system_calls.cpp')
foreach path : fs.read('posix/sources.txt').split()
  if fs.name(path) != 'system_calls.cpp'
    posix_sources += files('..' / path)
  endif
endforeach
parking_sources = {
  'futex': files('park/futex.cpp'),
  'semaphore': files('park/semaphore.cpp'),
  'pthread': files('park/pthread.cpp'),
}

parking = get_option('parking')
platform_file = get_option('platform_file')
is_linux = host_machine.system() in ['linux', 'android']

if platform_file != ''
  assert(parking == 'auto', 'platform_file brings its own parking; leave the option parking on auto')
  assert(fs.is_absolute(platform_file), 'platform_file must be an absolute path, not ' + platform_file)
  platform_sources = files(platform_file)
  lib_args += '-DLOCK2_CUSTOM_PLATFORM'
  platform_deps = []
elif host_machine.system() == 'windows'
  assert(parking == 'auto', 'Windows always parks on WaitOnAddress; leave the option parking on auto')
  platform_sources = []
  foreach path : fs.read('windows/sources.txt').split()
    platform_sources += files('..' / path)
  endforeach
  platform_deps = [cpp.find_library('synchronization')]
else
  if parking == 'auto'
    parking = is_linux ? 'futex' : 'pthread'
  endif
  assert(parking != 'futex' or is_linux, 'parking=futex needs Linux')
  assert(parking != 'semaphore' or cpp.has_function('sem_clockwait', dependencies: threads),
    'parking=semaphore needs sem_clockwait, which this C library lacks')
  platform_sources = posix_sources + system_call_sources + parking_sources[parking]
  platform_deps = [threads]
endif
