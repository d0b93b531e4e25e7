# Also part of the aarch64 port, which alone can check BTI.
edited_library = shared_module('edited', 'edited.c', link_args: ['-nostdlib', '-Wl,-z,noseparate-code'],
  c_args: host_machine.cpu_family() == 'aarch64' ? '-mbranch-protection=bti' : [], override_options: preload_options)
test('elf editor', executable('elf_editor', 'editor.cpp', elf_sources, include_directories: internal_includes,
  dependencies: elf_test_deps), env: {'EDITED': edited_library.full_path()}, depends: edited_library, suite: 'preload')
