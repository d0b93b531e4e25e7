#include "tools/cli/check/components.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

namespace lock2::cli {

Components::Node Components::add_node() {
  const auto node = static_cast<Node>(components_.size());
  components_.push_back({node});
  return node;
}

bool Components::would_close_cycle(Node from, Node to) {
  on_cycle_.clear();
  Component& source = components_[from = root(from)];
  if (from == (to = root(to))) return true;
  if (!source.is_entered) source.rank = std::min(source.rank, components_[to].rank - 1);
  if (source.rank > components_[to].rank) on_cycle_ = between(to, from);
  return !on_cycle_.empty();
}

void Components::add_edge(Node from, Node to) {
  Component& source = components_[from = root(from)];
  for (const Node member : on_cycle_) {
    if (member == from) continue;
    Component& merged = components_[member];
    merged.parent = from;
    const std::vector<Node> exits = std::exchange(merged.exits, {});
    source.exits.insert(source.exits.end(), exits.begin(), exits.end());
  }
  if (!on_cycle_.empty()) {
    std::erase_if(source.exits, [&](Node exit) { return root(exit) == from; });
    raise_followers(from);
  }
  if (from == (to = root(to))) return;
  source.exits.push_back(to);
  components_[to].is_entered = true;
  if (components_[to].rank > source.rank) return;
  components_[to].rank = source.rank + 1;
  raise_followers(to);
}

bool Components::may_reach(Node from, Node to) {
  return root(from) == root(to) || components_[root(from)].rank < components_[root(to)].rank;
}

Components::Node Components::root(Node node) {
  while (components_[node].parent != node)
    node = components_[node].parent = components_[components_[node].parent].parent;
  return node;
}

// The components on any path from one to the other, both included. Empty if there is none.
std::vector<Components::Node> Components::between(Node start, Node goal) {
  std::unordered_map<Node, std::vector<Node>> sources = {{start, {}}};
  for (std::deque<Node> queue = {start}; !queue.empty(); queue.pop_front()) {
    for (const Node exit : components_[queue.front()].exits) {
      if (!may_reach(exit, goal)) continue;
      const auto [entry, is_new] = sources.try_emplace(root(exit));
      entry->second.push_back(queue.front());
      if (is_new && entry->first != goal) queue.push_back(entry->first);
    }
  }
  std::vector<Node> found;
  for (std::vector<Node> pending = {goal}; !pending.empty();) {
    const auto entry = sources.extract(pending.back());
    pending.pop_back();
    if (entry.empty()) continue;
    found.push_back(entry.key());
    pending.insert(pending.end(), entry.mapped().begin(), entry.mapped().end());
  }
  return found;
}

void Components::raise_followers(Node start) {
  for (std::deque<Node> queue = {start}; !queue.empty(); queue.pop_front()) {
    Component& component = components_[queue.front()];
    component.is_queued = false;
    for (const Node exit : component.exits) {
      Component& next = components_[root(exit)];
      if (next.rank > component.rank) continue;
      next.rank = component.rank + 1;
      if (!std::exchange(next.is_queued, true)) queue.push_back(next.parent);
    }
  }
}

}  // namespace lock2::cli
