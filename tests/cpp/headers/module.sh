#!/bin/bash
# A C++20 module can export a class that holds lock2's types and uses them in its inline functions.
# shellcheck source=tests/cpp/headers/common.sh
source "${0%/*}/common.sh"

cat >score.cppm <<'END'
module;
#include <lock2/lock2.hpp>
export module score;

export class Score {
 public:
  Score() {}  // Clang 14 cannot generate it in an importer.

  inline int add() {
    mutex_.lock();
    table_.lock_shared();
    monitor_.lock();
    const int points = lock2_atomic_add_i32(&points_, 1);
    changed_.notify_all();
    monitor_.unlock();
    table_.unlock_shared();
    mutex_.unlock();
    return points;
  }

 private:
  lock2::mutex mutex_;
  lock2::shared_mutex table_;
  lock2::monitor monitor_;
  lock2::condition_variable changed_;
  int points_ = 0;
};
END
cat >game.cpp <<'END'
import score;
int main() { return Score().add() - 1; }
END

# Only the newest GCC objects to a static function behind an exported one, so look for those as well.
g++ -std=c++20 -fkeep-inline-functions -fkeep-static-functions -I"$include" -c -xc++ "$include/lock2/lock2.h" -o all.o
if nm -C all.o | grep ' t lock2_'; then fail "the functions above have internal linkage"; fi

g++ -std=c++20 -Werror -fmodules-ts -I"$include" -c -xc++ score.cppm game.cpp
g++ score.o game.o "$library" -o game
./game

clang++ -std=c++20 -I"$include" --precompile score.cppm -o score.pcm
clang++ -std=c++20 -fprebuilt-module-path=. score.pcm game.cpp "$library" -o game
./game
