# What lets pkg-config and CMake find an installed lock2.
import('pkgconfig').generate(wants_shared ? lock2_shared : lock2_static,
  name: 'lock2', description: 'Fast, fair locks behind a C ABI', libraries: platform_deps)

system_libraries = host_machine.system() == 'windows' ? 'synchronization' : '-pthread'
cmake_package = {
  'VERSION': meson.project_version(),
  'POINTER_SIZE': cpp.sizeof('void*'),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'STATIC': wants_static ? fs.name(lock2_static.full_path()) : '',
  'SHARED': wants_shared ? 'ON' : 'OFF',
  'SYSTEM_LIBRARIES': platform_file == '' ? system_libraries : '',
}
foreach name : ['lock2Config.cmake', 'lock2ConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_package, format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/lock2')
endforeach
