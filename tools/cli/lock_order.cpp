#include "tools/cli/lock_order.hpp"

#include <algorithm>
#include <deque>

namespace lock2::cli {

using record::mix;

Cycle LockOrder::add(const record::Ordering& ordering) {
  const auto key = [&](const record::Acquisition& acquisition, bool shared) {
    return mix(mix(acquisition.identity(), ordering.process.serial), shared ? 1 : 0);
  };
  const record::Acquisition& held = ordering.held;
  const std::uint64_t wanted = key(ordering.wanted, ordering.wanted.shared);
  if (!seen_.insert(mix(mix(0, key(held, held.shared)), wanted)).second) return {};
  orderings_.push_back(ordering);

  Cycle cycle = link(nodes_[key(held, false)], nodes_[wanted]);
  if (cycle.empty() && held.is_rwlock && !held.shared) cycle = link(nodes_[key(held, true)], nodes_[wanted]);
  return cycle;
}

// Adds an edge for the latest ordering.
Cycle LockOrder::link(Node& from, Node& to) {
  if (!from.is_awaited) from.rank = std::min(from.rank, to.rank - 1);
  if (from.rank >= to.rank) {
    Cycle cycle = path(to, from);
    if (!cycle.empty() || &from == &to) {
      cycle.push_back(orderings_.back());
      return cycle;
    }
    raise(to, from.rank + 1);
  }
  from.edges.push_back({&to, static_cast<std::uint32_t>(orderings_.size() - 1)});
  to.is_awaited = true;
  return {};
}

// Breadth first, through the only nodes that can lead to the goal: those that rank below it.
Cycle LockOrder::path(const Node& start, const Node& goal) const {
  struct Step {
    const Node* from;
    std::uint32_t ordering;
  };
  std::unordered_map<const Node*, Step> reached;
  for (std::deque<const Node*> queue = {&start}; !queue.empty() && !reached.contains(&goal); queue.pop_front()) {
    for (const Edge& edge : queue.front()->edges) {
      const bool may_lead_there = edge.to == &goal || edge.to->rank < goal.rank;
      if (may_lead_there && reached.try_emplace(edge.to, Step{queue.front(), edge.ordering}).second) {
        queue.push_back(edge.to);
      }
    }
  }
  Cycle orderings;
  for (auto step = reached.find(&goal); step != reached.end(); step = reached.find(step->second.from)) {
    orderings.push_back(orderings_[step->second.ordering]);
  }
  std::reverse(orderings.begin(), orderings.end());
  return orderings;
}

void LockOrder::raise(Node& start, std::int64_t rank) {
  start.rank = rank;
  for (std::deque<Node*> queue = {&start}; !queue.empty(); queue.pop_front()) {
    Node& node = *queue.front();
    node.is_queued = false;
    for (const Edge& edge : node.edges) {
      if (edge.to->rank > node.rank) continue;
      edge.to->rank = node.rank + 1;
      if (!edge.to->is_queued) queue.push_back(edge.to);
      edge.to->is_queued = true;
    }
  }
}

}  // namespace lock2::cli
