# The parent's C++ standard is older than the one that the library needs.
project('parent', 'c', 'cpp', default_options: ['cpp_std=c++17', 'cpp_eh=none', 'cpp_rtti=false', 'unity=on', 'unity_size=100'])

lock2 = dependency('lock2')
executable('consumer', 'consumer.c', dependencies: lock2)
executable('cpp_consumer', 'consumer.cpp', dependencies: lock2)
