# scripts/commands/sync-bench puts conda-forge's folly and Abseil on pkg-config's path.
sync_peers = [dependency('absl_synchronization'), cpp.find_library('nsync_cpp')]
sync_rpath = ''
folly = dependency('libfolly', method: 'pkg-config', required: false)
if folly.found()
  sync_rpath = folly.get_variable('libdir')
  # folly needs the newer C++ library that was installed with it.
  sync_peers += [folly, declare_dependency(compile_args: '-DGLOG_USE_GLOG_EXPORT',
    link_args: [sync_rpath / 'libglog.so', sync_rpath / 'libstdc++.so.6'])]
endif

executable('sync', 'contestants.cpp', 'folly.cpp', cpp_args: '-Wno-deprecated-declarations',
  dependencies: [bench_harness, sync_peers], build_rpath: sync_rpath)
