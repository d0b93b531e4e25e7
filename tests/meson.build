cmocka = dependency('cmocka')

subdir('unit')
subdir('monitor')
subdir('cpp')
subdir('waiters')
subdir('preload')
subdir('tools')
