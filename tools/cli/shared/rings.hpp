#pragma once

#include <algorithm>
#include <map>
#include <vector>

namespace lock2::cli {

// Some cycle in a graph, each node with an edge to the next, or nothing.
template <class Node>
std::vector<Node> find_ring(const std::map<Node, std::vector<Node>>& edges) {
  struct Visit {
    std::size_t edges_tried = 0;
    bool is_on_trail = true;
  };
  std::map<Node, Visit> visits;
  for (const auto& [start, unused] : edges) {
    if (!visits.try_emplace(start).second) continue;
    for (std::vector<Node> trail = {start}; !trail.empty();) {
      Visit& visit = visits[trail.back()];
      const auto exits = edges.find(trail.back());
      if (exits == edges.end() || visit.edges_tried == exits->second.size()) {
        visit.is_on_trail = false;
        trail.pop_back();
        continue;
      }
      const Node next = exits->second[visit.edges_tried++];
      const auto [known, is_new] = visits.try_emplace(next);
      if (!is_new && known->second.is_on_trail) return {std::find(trail.begin(), trail.end(), next), trail.end()};
      if (is_new) trail.push_back(next);
    }
  }
  return {};
}

}  // namespace lock2::cli
