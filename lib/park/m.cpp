// A line is Maged Michael's lock-free list. One CAS on an M's own link ends its wait, and settles whether it was woken.
// Any thread that comes by later freezes that link and unlinks the M. So an M that gives up need not search for its
// predecessor, and joining, waking and giving up each take constant time on average.
#include "lib/park/m.hpp"

#include <bit>

namespace lock2::internal {
namespace {

using Line = Lines::Line;

// Every change raises the version, so a CAS fails on an M that has been reused since it was read.
struct Link {
  static constexpr std::uint32_t kOver = 1;    // The wait has ended.
  static constexpr std::uint32_t kFrozen = 2;  // `next` no longer changes, so the M can be unlinked.
  static constexpr std::uint32_t kLetGo = 4;   // Its owner or its line is done with it. The other gives it back.
  static constexpr std::uint32_t kFlags = 7;

  static Link in(const std::uint64_t& word) { return std::bit_cast<Link>(load<kSeqCst>(word)); }
  void store_in(std::uint64_t& word) const { store<kRelease>(word, std::bit_cast<std::uint64_t>(*this)); }
  bool replace(std::uint64_t& word, Link link) const {
    return cas<kSeqCst>(word, std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(link));
  }

  // Returns false if the flag was already up.
  static bool raise(std::uint64_t& word, std::uint32_t flag) {
    Link link = in(word);
    while (!link.has(flag) && !link.replace(word, link.with(flag))) link = in(word);
    return !link.has(flag);
  }

  [[nodiscard]] bool has(std::uint32_t flag) const { return (version & flag) != 0; }
  [[nodiscard]] Link to(std::uint32_t index) const { return {index, version + kFlags + 1}; }
  [[nodiscard]] Link with(std::uint32_t flag) const { return {next, to(next).version | flag}; }
  [[nodiscard]] Link renewed(std::uint32_t index) const { return {index, to(index).version & ~kFlags}; }

  bool operator==(const Link&) const = default;

  std::uint32_t next;  // The index of an M, from 1, or 0 at the end.
  std::uint32_t version;
};

Lines& lines() { return *commons().lines.get(); }
LOCK2_NOINLINE Line& line_of(const void* address) { return lines().all[spread<limits::kLineBits>(address)]; }

// An orphan's semaphore may still be posted, so it is not used again.
void let_go(M& m) {
  if (!Link::raise(m.nextwaitm, Link::kLetGo) && !m.is_orphan()) lines().ms.give_back(m.index);
}

// A position in a line: a link that is not frozen, as it was last seen.
class Cursor {
 public:
  explicit Cursor(Line& line) : waitm_(line.waitm) { restart(); }

  // Unlinks the Ms that come next and whose waits are over. Returns the M after them, or null at the end.
  LOCK2_NOINLINE M* peek() {
    while (seen_.next != 0) {
      M& m = lines().ms[seen_.next];
      link_ = Link::in(m.nextwaitm);
      if (Link::in(*at_) != seen_) {
        restart();
      } else if (!link_.has(Link::kOver)) {
        return &m;
      } else if (link_.has(Link::kFrozen)) {
        if (point_to(link_.next)) let_go(m);
      } else if (link_.next == 0 && at_ != &waitm_) {
        pass(m);  // The last M stays, so that the next can be appended with no walk.
      } else {
        link_.replace(m.nextwaitm, link_.with(Link::kFrozen));
      }
    }
    return nullptr;
  }

  // These two take what peek returned. If `end_wait` succeeds, the M was not reused since then.
  bool end_wait(M& m) const { return link_.replace(m.nextwaitm, link_.with(Link::kOver)); }
  void pass(M& m) {
    at_ = &m.nextwaitm;
    seen_ = link_;
  }

  // Returns how many waiting Ms it passed.
  std::uint32_t go_to_end() {
    std::uint32_t passed = 0;
    for (M* m = nullptr; (m = peek()) != nullptr; ++passed) pass(*m);
    return passed;
  }

  // Returns false, and starts again, if the line has changed here. `own` is set to the M's link.
  bool insert(M& m, Link& own) {
    own = own.renewed(seen_.next);
    own.store_in(m.nextwaitm);
    return point_to(m.index);
  }

 private:
  void restart() {
    at_ = &waitm_;
    seen_ = Link::in(waitm_);
  }

  bool point_to(std::uint32_t index) {
    const bool changed = seen_.replace(*at_, seen_.to(index));
    seen_ = seen_.to(index);
    if (!changed) restart();
    return changed;
  }

  std::uint64_t& waitm_;
  std::uint64_t* at_ = nullptr;
  Link seen_{};
  Link link_{};
};

// `newest` names an M and the version that its link had when it was appended. Since then, the end of its wait and its
// owner's letting go may have raised the version twice. To be used again, it has to be frozen first.
bool append_after_newest(Line& line, M& m, Link& own) {
  const Link newest = Link::in(line.newest);
  if (newest.next == 0) return false;
  std::uint64_t& last = lines().ms[newest.next].nextwaitm;
  const Link end = Link::in(last);
  if (end.next != 0 || end.has(Link::kFrozen) || end.version - newest.version >= 3 * (Link::kFlags + 1)) return false;
  own = own.renewed(0);
  own.store_in(m.nextwaitm);
  return end.replace(last, end.to(m.index));
}

void insert(Line& line, M& m, bool at_front) {
  Link own = Link::in(m.nextwaitm);
  if (at_front || !append_after_newest(line, m, own)) {
    Cursor cursor(line);
    do {
      if (!at_front) cursor.go_to_end();
    } while (!cursor.insert(m, own));
  }
  if (own.next == 0) Link{m.index, own.version}.store_in(line.newest);
}

}  // namespace

M* M::join(const void* address, const lock2_waiter_t* waiter, bool at_front) {
  const std::uint32_t index = commons().lines.get_or_map() != nullptr ? lines().ms.take() : 0;
  if (index == 0) return nullptr;
  M& m = lines().ms[index];
  m.index = index;
  const std::uint32_t epoch = platform::fork_epoch();
  if (waiter == nullptr && m.sema_epoch != epoch) {
    platform::semacreate(m.sema);
    m.sema_epoch = epoch;
  }
  store<kRelease>(m.address, const_cast<void*>(address));
  store<kRelease>(m.resume, waiter == nullptr ? nullptr : reinterpret_cast<void*>(waiter->resume));
  store<kRelease>(m.context, waiter == nullptr ? nullptr : waiter->context);
  store<kRelease>(m.epoch, epoch);
  store<kRelease>(m.joined, lock2_atomic_add_u64(&line_of(address).joins, 1));
  insert(line_of(address), m, at_front);
  return &m;
}

bool M::may_wait_on(const void* address) {
  return commons().lines.get() != nullptr && Link::in(line_of(address).waitm).next != 0;
}

bool M::may_have_joined(const void* address) {
  return commons().lines.get() != nullptr && load<kSeqCst>(line_of(address).joins) != 0;
}

unsigned M::wake(const void* address, unsigned count) {
  if (!may_wait_on(address)) return 0;
  Cursor cursor(line_of(address));
  // It does not chase Ms that were woken and have joined again.
  const std::uint64_t joins = load<kAcquire>(line_of(address).joins);
  unsigned woken = 0;
  for (M* m = nullptr; (m = cursor.peek()) != nullptr && woken < count;) {
    const auto resume = reinterpret_cast<void (*)(void*)>(load<kAcquire>(m->resume));
    void* context = load<kAcquire>(m->context);
    if (m->is_orphan()) {
      // The thread that forked may be asleep on it. A pthread semaphore's mutex may be held by one that is gone.
      const bool may_post = resume == nullptr && platform::parker() == platform::Parker::kSemaphore;
      if (cursor.end_wait(*m) && may_post) platform::semawakeup(m->sema);
    } else if (load<kAcquire>(m->address) != address || load<kAcquire>(m->joined) > joins) {
      cursor.pass(*m);
    } else if (cursor.end_wait(*m)) {
      ++woken;
      resume != nullptr ? resume(context) : platform::semawakeup(m->sema);
    }
  }
  return woken;
}

bool M::is_woken() const { return Link::in(nextwaitm).has(Link::kOver); }

bool M::is_orphan() const { return load<kAcquire>(epoch) != platform::fork_epoch(); }

bool M::release() {
  Line& line = line_of(load<kRelaxed>(address));
  const bool gives_up = Link::raise(nextwaitm, Link::kOver);
  const bool woken = !gives_up && !is_orphan();
  let_go(*this);
  // A sweep's cost is shared by as many Ms as it found waiting, and no more than that many stay linked in vain.
  if (gives_up && static_cast<std::int32_t>(add<kRelaxed>(line.sweep_in, ~0U)) < 0) {
    store<kRelaxed>(line.sweep_in, Cursor(line).go_to_end() / 2);
  }
  return woken;
}

}  // namespace lock2::internal
