// Finds lock-order inversions, by giving each lock a rank as the orderings arrive.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "tools/record/layout.hpp"

namespace lock2::cli {

// Each wants the lock that the next one holds, and the last wants the first's.
using Cycle = std::vector<record::Ordering>;

// A node is a way of waiting for a lock: to read it, or to have it alone. An edge leads to a wait that a holder may
// be in. A reader keeps only writers waiting, so every cycle in this graph is one in which nobody could go on.
//
// Edges go from lower ranks to higher ones, so one that agrees with the ranks needs no search. One that would close a
// cycle is left out.
class LockOrder {
 public:
  // Returns the shortest cycle that the ordering closes, ending with it. Empty if there is none, or it is not new.
  Cycle add(const record::Ordering& ordering);

  [[nodiscard]] std::size_t size() const { return orderings_.size(); }

 private:
  struct Node;
  struct Edge {
    Node* to;
    std::uint32_t ordering;
  };
  struct Node {
    std::int64_t rank = 0;
    bool is_awaited = false;  // Some edge leads here.
    bool is_queued = false;
    std::vector<Edge> edges;
  };

  Cycle link(Node& from, Node& to);
  [[nodiscard]] Cycle path(const Node& start, const Node& goal) const;
  static void raise(Node& start, std::int64_t rank);

  std::vector<record::Ordering> orderings_;
  std::unordered_set<std::uint64_t> seen_;
  std::unordered_map<std::uint64_t, Node> nodes_;
};

}  // namespace lock2::cli
