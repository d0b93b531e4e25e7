# The workloads on parking_lot, and on current Abseil and folly if pkg-config finds folly. bench/build.sh sets
# the search paths.
project('lock2-peers', 'cpp',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'b_ndebug=true', 'cpp_std=c++20', 'warning_level=0'])

dependencies = [dependency('benchmark'), dependency('threads'), meson.get_compiler('cpp').find_library('benchmark_main')]
folly = dependency('libfolly', method: 'pkg-config', required: false)
rpath = ''
if folly.found()
  rpath = folly.get_variable('libdir')
  # folly needs the newer C++ library that was installed with it.
  dependencies += [folly, dependency('absl_synchronization'), declare_dependency(
    compile_args: ['-DLOCK2_BENCH_CONDA', '-DGLOG_USE_GLOG_EXPORT'],
    link_args: [rpath / 'libglog.so', rpath / 'libstdc++.so.6'])]
endif

# Cargo writes a lock file beside the manifest, so it gets a copy.
manifest = import('fs').copyfile('parking_lot/Cargo.toml')
source = import('fs').copyfile('parking_lot/lib.rs')
parking_lot = custom_target(input: [manifest, source], output: 'libparking_lot_peer.a',
  command: ['sh', '-c', 'cargo "$@" && cp release/libparking_lot_peer.a .', 'sh',
            'build', '--quiet', '--release', '--offline', '--target-dir', '.',
            '--config', 'source.crates-io.replace-with="debian"',
            '--config', 'source.debian.directory="/usr/share/cargo/registry"'])

executable('peers', parking_lot, 'sync.cpp',
  '../cond.cpp', '../cpus.cpp', '../harness.cpp', '../mutex.cpp', '../rwlock.cpp', '../shape.cpp', '../work.cpp',
  cpp_args: ['-DLOCK2_BENCH_NEWER_PEERS', '-Wno-deprecated-declarations'],
  include_directories: include_directories('../..'), dependencies: dependencies, build_rpath: rpath)
