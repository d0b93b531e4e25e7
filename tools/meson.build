lock2_command = disabler()
tools_option = get_option('tools').require(preload_option.allowed(), error_message: 'the command needs the preload')
tools_option = tools_option.require(
  tools_option.allowed() and cpp.has_header_symbol('dlfcn.h', '_dl_find_object', args: '-D_GNU_SOURCE'),
  error_message: 'the command needs glibc 2.35 or later')

tools_deps = []
foreach name : ['CLI11', 'nlohmann_json', 'libdw', 'libelf', 'zlib', 'threads']
  tools_deps += dependency(name, required: tools_option)
  tools_option = tools_option.require(tools_deps[-1].found())
endforeach
tools_deps += cpp.find_library('iberty', has_headers: 'libiberty/demangle.h', required: tools_option)
if not tools_deps[-1].found() or not cpp.has_header('protozero/pbf_writer.hpp', required: tools_option)
  subdir_done()
endif

# The libraries that record inside the program. Their private copy of libgcc's unwinder knows nothing of the frames
# that a JIT registers, and so never locks or allocates.
recorder_settings = {
  'include_directories': internal_includes,
  'cpp_args': lib_args,
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
  'override_options': preload_options,
}
# Always optimised, so that its syscall() ends in a jump and adds no frame to the program's stacks.
session = static_library('lock2_session', 'record/launch.cpp', 'record/session.cpp',
  kwargs: recorder_settings + {'override_options': preload_options + 'optimization=2'}).extract_all_objects(recursive: false)
stacks = static_library('lock2_stacks', 'record/frame_tables.cpp', 'record/places.cpp', 'record/unwind.cpp',
  kwargs: recorder_settings).extract_all_objects(recursive: false)
preload_objects = lock2_preload.extract_all_objects(recursive: false)
recording_settings = preload_settings + {
  'link_args': preload_link_args + '-static-libgcc',
  'install': true,
  'install_dir': get_option('libdir') / 'lock2',
}
lock2_recorders = [
  shared_library('lock2_compare', 'record/witness.cpp',
    objects: [session, preload_objects], cpp_args: lib_args, kwargs: recording_settings),
  shared_library('lock2_profile', 'record/blocking_calls.cpp', 'record/jumps.cpp', 'record/profiler.cpp',
    objects: [session, stacks, preload_objects], cpp_args: lib_args, kwargs: recording_settings),
  shared_library('lock2_check',
    'record/checker.cpp', 'record/generations.cpp', 'record/last_look.cpp', 'record/linked_modules.cpp',
    'record/spin_locks.cpp', 'record/threads.cpp', preload_sources,
    objects: [session, stacks], cpp_args: lib_args + '-DLOCK2_PRELOAD_OBSERVED', kwargs: recording_settings),
]

# Optimising these, which are mostly their libraries' templates, doubles the time to build the command.
command_plumbing = static_library('lock2_command_plumbing',
  'cli/main.cpp', 'cli/compare/comparison_json.cpp', 'cli/compare/metric_pattern.cpp', 'cli/report_json.cpp',
  include_directories: internal_includes, dependencies: tools_deps,
  override_options: ['optimization=0', 'debug=false'])

command_parts = static_library('lock2_command_parts',
  files(
    'cli/check/check.cpp', 'cli/check/checker.cpp', 'cli/check/components.cpp', 'cli/check/deadlock.cpp',
    'cli/check/findings.cpp', 'cli/check/findings_text.cpp', 'cli/check/hang.cpp', 'cli/check/lock_order.cpp',
    'cli/compare/compare.cpp', 'cli/compare/comparison.cpp', 'cli/compare/statistics.cpp',
    'cli/compare/run.cpp', 'cli/compare/server.cpp', 'cli/compare/step.cpp', 'cli/compare/transcript.cpp',
    'cli/profile/contention.cpp', 'cli/profile/contention_pprof.cpp', 'cli/profile/contention_text.cpp',
    'cli/profile/contention_trace.cpp', 'cli/profile/libraries.cpp', 'cli/profile/lock_names.cpp',
    'cli/profile/profile.cpp', 'cli/profile/unrecorded.cpp',
    'cli/run/run.cpp',
    'cli/shared/binary.cpp', 'cli/shared/child.cpp', 'cli/shared/coverage.cpp', 'cli/shared/demangle.cpp',
    'cli/shared/environment.cpp', 'cli/shared/family.cpp', 'cli/shared/live_process.cpp', 'cli/shared/output.cpp',
    'cli/shared/processes.cpp', 'cli/shared/program.cpp', 'cli/shared/recording.cpp', 'cli/shared/signals.cpp',
    'cli/shared/snapshot.cpp', 'cli/shared/strays.cpp', 'cli/shared/suppressions.cpp', 'cli/shared/symbols.cpp',
    'cli/shared/text.cpp', 'cli/shared/window.cpp',
    'cli/shared/descendants.cpp', 'cli/shared/futex_wait.cpp', 'cli/shared/thread_ids.cpp',
  ),
  include_directories: internal_includes, dependencies: tools_deps,
  cpp_args: [
    '-DLOCK2_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DLOCK2_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  override_options: ['optimization=1', 'debug=false'])

lock2_command = executable('lock2', link_whole: command_plumbing, link_with: command_parts, dependencies: tools_deps,
  install: true)
install_man('lock2.1')
