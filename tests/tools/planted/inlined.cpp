// An inversion under functions that have no linkage, and so no symbol once they are inlined.
#include <mutex>
#include <string>

#ifdef __OPTIMIZE__
#define CALL __attribute__((always_inline))
#else
#define CALL
#endif

std::mutex apples, pears;

namespace game {
namespace {

CALL inline void visit() {
  const std::lock_guard first(pears);
  const std::lock_guard second(apples);
}

template <class T>
struct Map {
  CALL inline void walk(T steps);
};

template <class T>
void Map<T>::walk(T /*steps*/) {
  visit();
}

}  // namespace

CALL static inline std::string play() {
  const auto turn = [](int steps) CALL { Map<int>().walk(steps); };
  turn(1);
  return "over";
}

extern "C" CALL inline void start_game() { play(); }

}  // namespace game

int main() {
  game::start_game();
  const std::lock_guard first(apples);
  const std::lock_guard second(pears);
}
