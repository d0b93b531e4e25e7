waiter_test_deps = [lock2_dep, cmocka, test_support]

test('fiber waits',
  executable('fiber_waits', 'fiber_waits.cpp', '../../examples/waiters/job_system.cpp',
    include_directories: include_directories('../../examples/waiters'),
    dependencies: waiter_test_deps + dependency('boost', modules: 'context'), override_options: 'optimization=0'),
  suite: 'waiters', timeout: 180)

if liburing.found()
  foreach name : ['uring_waits', 'uring_errors']
    test(name.replace('_', ' '), executable(name, name + '.c', dependencies: waiter_test_deps + liburing),
      suite: ['waiters', 'uring'], timeout: 180)
  endforeach
endif
