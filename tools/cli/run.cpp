#include <cstdio>

#include "tools/cli/child.hpp"
#include "tools/cli/commands.hpp"

namespace lock2::cli {

// The program takes over this process, so its status and its signals need no relay.
int run(const Program& program) {
  if (const std::optional<std::string> obstacle = program.obstacle()) {
    std::fprintf(stderr, "lock2: %s; it runs with its own locks\n", obstacle->c_str());
  }
  execute(program, Environment().preload(kPreloadLibrary));
}

}  // namespace lock2::cli
