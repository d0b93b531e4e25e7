cmocka = dependency('cmocka')

subdir('unit')
subdir('monitor')
subdir('cpp')
subdir('waiters')
subdir('sync')
subdir('preload')
subdir('tools')
