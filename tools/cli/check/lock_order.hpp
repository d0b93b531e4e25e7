// Finds lock-order inversions: rings of orderings that could all be under way at once.
#pragma once

#include <unordered_map>
#include <vector>

#include "tools/cli/check/components.hpp"
#include "tools/record/check_layout.hpp"

namespace lock2::cli {

// Each wants the lock that the next one holds, and the last wants the first's.
using Cycle = std::vector<record::Ordering>;

// A node is a wait for one lock in one mode. An edge from A to B says that a thread which holds up A can itself be in
// wait B. So a cycle can hang, unless two of its orderings were made under one lock and cannot overlap.
//
// An edge that closes a cycle that could hang is left out, so that it is reported once.
class LockOrder {
 public:
  // Returns a short cycle that the ordering closes, ending with it. Empty if there is none, or it is not new.
  Cycle add(const record::Ordering& ordering);

  [[nodiscard]] std::size_t size() const { return orderings_.size(); }

  // The orderings that closed too many harmless cycles to tell whether one is not.
  [[nodiscard]] std::size_t undecided() const { return undecided_; }

 private:
  using Node = Components::Node;
  using Path = std::vector<std::uint32_t>;  // Of indices in `orderings_`.

  struct Edge {
    Node to;
    std::uint32_t ordering;
  };

  // What a path must do without.
  struct Bans {
    Path orderings;
    Path rivals_of;  // All that cannot overlap with one of these.
  };

  Node node(const record::Process& process, const record::Acquisition& acquisition, record::Mode mode);
  bool admit(record::Ordering ordering);
  Cycle link(Node from, Node to);
  Path possible_path(Node start, Node goal, const Bans& bans, int& searches_left);
  Path shortest_path(Node start, Node goal, const Bans& bans);
  [[nodiscard]] bool exclude_each_other(std::uint32_t first, std::uint32_t second) const;

  std::vector<record::Ordering> orderings_;
  std::unordered_multimap<std::uint64_t, std::uint32_t> by_pair_;
  std::unordered_map<std::uint64_t, Node> nodes_;
  std::vector<std::vector<Edge>> edges_;
  Components components_;
  std::size_t undecided_ = 0;
};

}  // namespace lock2::cli
