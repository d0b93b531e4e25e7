// Takes a request as JSON, and prints its figures as JSON. A process makes one run, so the library starts afresh.
#include "bench/cores/request.hpp"

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace lock2::cores {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Costs, sockets, transfer, far_transfer, atomic, pause, clock, system_call, yield,
                                   context_switch, wake_call, wake_latency)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load, workload, threads, cores, locks, lines, held, in_turn, write_every, burst,
                                   inside, outside, gap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, contestant, load, costs, seed, warm_up, shortest, longest)

void fail(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::_Exit(1);
}

}  // namespace lock2::cores

int main(int count, char** arguments) try {
  using namespace lock2::cores;
  if (count != 2) fail("this takes one request in JSON; run it through ./dev cores");
  std::puts(nlohmann::json(measure(nlohmann::json::parse(arguments[1]).get<Request>())).dump().c_str());
} catch (const std::exception& error) {
  lock2::cores::fail(error.what());
}
