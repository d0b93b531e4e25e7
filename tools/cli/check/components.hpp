#pragma once

#include <cstdint>
#include <vector>

namespace lock2::cli {

// The strongly connected components of a graph that only grows. Each has a rank, and edges go from lower ranks to
// higher ones, so an edge that agrees with the ranks needs no search.
class Components {
 public:
  using Node = std::uint32_t;

  Node add_node();

  bool would_close_cycle(Node from, Node to);

  // Call would_close_cycle for the same edge first.
  void add_edge(Node from, Node to);

  // False only if there is no path.
  bool may_reach(Node from, Node to);

 private:
  struct Component {
    Node parent;  // Itself, or one that it has been merged into. After a merge the other fields are unused.
    std::int64_t rank = 0;
    bool is_entered = false;  // Some edge leads here.
    bool is_queued = false;
    std::vector<Node> exits = {};
  };

  Node root(Node node);
  std::vector<Node> between(Node start, Node goal);
  void raise_followers(Node start);

  std::vector<Component> components_;
  std::vector<Node> on_cycle_;  // What would_close_cycle found.
};

}  // namespace lock2::cli
