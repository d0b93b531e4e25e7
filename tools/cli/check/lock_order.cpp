#include "tools/cli/check/lock_order.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace lock2::cli {
namespace {

using record::Gate;
using record::Gates;
using record::mix;
using record::Mode;

// One pair of locks is kept with this many different sets of gates. A further set is cut down to the gates that it
// shares with a known one, which bounds the memory and can only add reports.
constexpr std::size_t kMostVariants = 8;

constexpr int kMostSearches = 1000;

std::size_t count(const Gates& gates) {
  return gates.size() - static_cast<std::size_t>(std::ranges::count(gates, Gate{}));
}

Gates common_gates(Gates gates, const Gates& others) {
  for (Gate& gate : gates) {
    if (std::ranges::find(others, gate) == others.end()) gate = {};
  }
  return gates;
}

std::uint64_t key_of(const record::Process& process, const record::Acquisition& acquisition, Mode mode) {
  return mix(mix(acquisition.identity(), process.serial), static_cast<unsigned>(mode));
}

}  // namespace

Cycle LockOrder::add(const record::Ordering& ordering) {
  if (!admit(ordering)) return {};
  const auto& [process, thread, held, wanted, gates] = ordering;
  const Node to = node(process, wanted, wanted.mode);
  const bool is_waiting_writer = held.lock.bits == 0;
  const record::Acquisition& obstacle = is_waiting_writer ? wanted : held;
  for (const Mode mode : record::kModes) {
    const bool is_held_up = is_waiting_writer ? yields_to_writers(mode) : waits_for(mode, held.mode);
    if (!is_held_up || (!obstacle.is_rwlock && mode != Mode::kExclusive)) continue;
    if (Cycle cycle = link(node(process, obstacle, mode), to); !cycle.empty()) return cycle;
  }
  return {};
}

LockOrder::Node LockOrder::node(const record::Process& process, const record::Acquisition& acquisition, Mode mode) {
  const auto [entry, is_new] = nodes_.try_emplace(key_of(process, acquisition, mode));
  if (!is_new) return entry->second;
  edges_.emplace_back();
  return entry->second = components_.add_node();
}

// Keeps the ordering, unless it is already known with a subset of these gates.
bool LockOrder::admit(record::Ordering ordering) {
  const std::uint64_t pair = mix(mix(0, key_of(ordering.process, ordering.held, ordering.held.mode)),
                                 key_of(ordering.process, ordering.wanted, ordering.wanted.mode));
  std::size_t variants = 0;
  Gates nearest{};
  for (auto [known, end] = by_pair_.equal_range(pair); known != end; ++known, ++variants) {
    const Gates& gates = orderings_[known->second].gates;
    const Gates common = common_gates(gates, ordering.gates);
    if (common == gates) return false;
    if (count(common) > count(nearest)) nearest = common;
  }
  if (variants >= kMostVariants) ordering.gates = variants >= 2 * kMostVariants ? Gates{} : nearest;
  by_pair_.emplace(pair, orderings_.size());
  orderings_.push_back(ordering);
  return true;
}

// Adds an edge for the latest ordering.
Cycle LockOrder::link(Node from, Node to) {
  const auto latest = static_cast<std::uint32_t>(orderings_.size() - 1);
  if (components_.would_close_cycle(from, to)) {
    int searches_left = kMostSearches;
    const Path path = possible_path(to, from, {{}, {latest}}, searches_left);
    if (!path.empty() || from == to) {
      Cycle cycle;
      for (const std::uint32_t index : path) cycle.push_back(orderings_[index]);
      cycle.push_back(orderings_.back());
      return cycle;
    }
    if (searches_left < 0) ++undecided_;
  }
  components_.add_edge(from, to);
  edges_[from].push_back({to, latest});
  return {};
}

// A path whose orderings can all overlap. If two on the shortest path exclude each other, it searches again twice: with
// the first of the two and nothing that excludes it, and then without the first.
LockOrder::Path LockOrder::possible_path(Node start, Node goal, const Bans& bans, int& searches_left) {
  if (--searches_left < 0) return {};
  Path path = shortest_path(start, goal, bans);
  std::unordered_map<std::uint64_t, std::uint32_t> holders;  // For each gate's lock, the ordering that excludes most.
  for (const std::uint32_t ordering : path) {
    for (const Gate gate : orderings_[ordering].gates) {
      if (gate == Gate{}) continue;
      std::uint32_t& holder = holders.try_emplace(gate.lock(), ordering).first->second;
      const std::uint32_t earlier = gate.mode() == Mode::kRead ? holder : std::exchange(holder, ordering);
      if (earlier == ordering || !exclude_each_other(earlier, ordering)) continue;
      Bans with = bans;
      with.rivals_of.push_back(earlier);
      if (Path other = possible_path(start, goal, with, searches_left); !other.empty()) return other;
      Bans without = bans;
      without.orderings.push_back(earlier);
      return possible_path(start, goal, without, searches_left);
    }
  }
  return path;
}

// Breadth first, through the only nodes that can lead to the goal.
LockOrder::Path LockOrder::shortest_path(Node start, Node goal, const Bans& bans) {
  const auto is_banned = [&](std::uint32_t ordering) {
    const auto is_rival = [&](std::uint32_t kept) { return kept != ordering && exclude_each_other(kept, ordering); };
    return std::ranges::count(bans.orderings, ordering) != 0 || std::ranges::any_of(bans.rivals_of, is_rival);
  };
  std::unordered_map<Node, Edge> came_from;
  for (std::deque<Node> queue = {start}; !queue.empty() && !came_from.contains(goal); queue.pop_front()) {
    for (const Edge& edge : edges_[queue.front()]) {
      if (edge.to == start || !components_.may_reach(edge.to, goal) || is_banned(edge.ordering)) continue;
      if (came_from.try_emplace(edge.to, Edge{queue.front(), edge.ordering}).second) queue.push_back(edge.to);
    }
  }
  Path path;
  for (auto step = came_from.find(goal); step != came_from.end(); step = came_from.find(step->second.to)) {
    path.push_back(step->second.ordering);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

bool LockOrder::exclude_each_other(std::uint32_t first, std::uint32_t second) const {
  for (const Gate gate : orderings_[first].gates) {
    if (gate == Gate{}) continue;
    for (const Gate other : orderings_[second].gates) {
      if (gate.excludes(other)) return true;
    }
  }
  return false;
}

}  // namespace lock2::cli
