#include <cstdio>

#include "tools/cli/shared/child.hpp"
#include "tools/cli/shared/commands.hpp"
#include "tools/record/census.hpp"

namespace lock2::cli {

// The program takes over this process, so its status and its signals need no relay.
int run(const Program& program, const RunOptions& options) {
  if (const std::optional<std::string> obstacle = program.obstacle()) {
    std::fprintf(stderr, "lock2: %s; it runs with its own locks\n", obstacle->c_str());
  }
  if (!options.attachable) execute(program, Environment().preload(record::kPreloadLibrary));
  execute(program, Environment().preload(record::kProfileLibrary).set(record::kAddressVariable, record::kAttachable));
}

}  // namespace lock2::cli
