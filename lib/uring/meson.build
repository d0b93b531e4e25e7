# Only the inline functions of <lock2/uring.h> call liburing. So the libraries never link it, and one that was built
# without it still serves a program that brings its own. The tests, example and benchmark of that header need it.
uring_feature = get_option('liburing').require(host_machine.system() == 'linux', error_message: 'io_uring needs Linux')
if uring_feature.allowed()
  lib_sources += files('request.cpp')
endif
liburing = dependency('liburing', version: '>=2.3', required: uring_feature)
