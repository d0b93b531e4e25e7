// The line is Maged Michael's lock-free list. An M leaves in two steps: one CAS marks its own link dead, which settles
// whether it was woken and freezes the link, and then any thread that comes by unlinks it.
#include "lib/core/m.hpp"

#include <bit>

#include "lib/atomic.hpp"

namespace lock2::internal {
namespace {

// Every change raises the version, so a CAS fails on an M that has been reused since it was read.
struct Link {
  static Link in(const std::uint64_t& word) { return std::bit_cast<Link>(load<kSeqCst>(word)); }
  void store_in(std::uint64_t& word) const { store<kRelease>(word, std::bit_cast<std::uint64_t>(*this)); }
  bool replace(std::uint64_t& word, Link link) const {
    return cas<kSeqCst>(word, std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(link));
  }

  enum Stage : std::uint32_t { kLive, kDead, kUnlinked };
  [[nodiscard]] Stage stage() const { return static_cast<Stage>(version % 4); }
  [[nodiscard]] Link changed(std::uint32_t index, Stage stage = kLive) const {
    return {index, (version & ~3U) + 4 + stage};
  }

  bool operator==(const Link&) const = default;

  std::uint32_t next;  // The index of an M, from 1, or 0 at the end.
  std::uint32_t version;
};

M& m_at(std::uint32_t index) { return commons().ms[index]; }

// A position in a line: a live link, as it was last seen.
class Cursor {
 public:
  explicit Cursor(std::uint64_t& waitm) : waitm_(waitm) { restart(); }

  // Unlinks the dead Ms that come next. Returns the live one after them, or null at the end.
  M* peek() {
    while (seen_.next != 0) {
      M& m = m_at(seen_.next);
      link_ = Link::in(m.nextwaitm);
      if (Link::in(*at_) != seen_) {
        restart();
      } else if (link_.stage() == Link::kLive) {
        return &m;
      } else if (point_to(link_.next)) {
        link_.replace(m.nextwaitm, link_.changed(link_.next, Link::kUnlinked));
      }
    }
    return nullptr;
  }

  // These two take what peek returned. If `kill` succeeds, the M was not reused since then.
  bool kill(M& m) const { return link_.replace(m.nextwaitm, link_.changed(link_.next, Link::kDead)); }
  void pass(M& m) {
    at_ = &m.nextwaitm;
    seen_ = link_;
  }

  // Returns false, and starts again, if the line has changed here.
  bool insert(M& m) {
    Link::in(m.nextwaitm).changed(seen_.next).store_in(m.nextwaitm);
    return point_to(m.index);
  }

 private:
  void restart() {
    at_ = &waitm_;
    seen_ = Link::in(waitm_);
  }

  bool point_to(std::uint32_t index) {
    const bool changed = seen_.replace(*at_, seen_.changed(index));
    seen_ = seen_.changed(index);
    if (!changed) restart();
    return changed;
  }

  std::uint64_t& waitm_;
  std::uint64_t* at_ = nullptr;
  Link seen_{};
  Link link_{};
};

// `newest` names an M and the version that its link had when it was appended. That saves the walk to the end.
void append(Commons::Bucket& bucket, M& m) {
  Link own = Link::in(m.nextwaitm).changed(0);
  own.store_in(m.nextwaitm);
  const Link newest = Link::in(bucket.newest);
  const Link end{0, newest.version};
  if (newest.next == 0 || !end.replace(m_at(newest.next).nextwaitm, end.changed(m.index))) {
    Cursor cursor(bucket.waitm);
    do {
      while (M* older = cursor.peek()) cursor.pass(*older);
      own = own.changed(0);
    } while (!cursor.insert(m));
  }
  Link{m.index, own.version}.store_in(bucket.newest);
}

}  // namespace

M* M::join(const void* address, const lock2_waiter_t* waiter, bool at_front) {
  const std::uint32_t index = commons().ms.take();
  if (index == 0) return nullptr;
  M* m = &m_at(index);
  m->index = index;
  const std::uint32_t epoch = platform::fork_epoch();
  if (waiter == nullptr && m->sema_epoch != epoch) {
    platform::semacreate(m->sema);
    m->sema_epoch = epoch;
  }
  store<kRelease>(m->address, const_cast<void*>(address));
  store<kRelease>(m->resume, waiter == nullptr ? nullptr : reinterpret_cast<void*>(waiter->resume));
  store<kRelease>(m->context, waiter == nullptr ? nullptr : waiter->context);
  store<kRelease>(m->epoch, epoch);
  store<kRelease>(m->joined, lock2_atomic_add_u64(&bucket_of(address).joins, 1));
  if (!at_front) {
    append(bucket_of(address), *m);
    return m;
  }
  for (Cursor front(bucket_of(address).waitm); !front.insert(*m);) {
  }
  return m;
}

unsigned M::wake(const void* address, unsigned count) {
  Cursor cursor(bucket_of(address).waitm);
  // It does not chase Ms that were woken and have joined again.
  const std::uint64_t joins = load<kAcquire>(bucket_of(address).joins);
  unsigned woken = 0;
  for (M* m = nullptr; woken < count && (m = cursor.peek()) != nullptr;) {
    const auto resume = reinterpret_cast<void (*)(void*)>(load<kAcquire>(m->resume));
    void* context = load<kAcquire>(m->context);
    if (m->is_orphan()) {
      // The thread that forked may be asleep on it. A pthread semaphore's mutex may be held by one that is gone.
      const bool may_post = resume == nullptr && platform::parker() == platform::Parker::kSemaphore;
      if (cursor.kill(*m) && may_post) platform::semawakeup(m->sema);
    } else if (load<kAcquire>(m->address) != address || load<kAcquire>(m->joined) > joins) {
      cursor.pass(*m);
    } else if (cursor.kill(*m)) {
      ++woken;
      resume != nullptr ? resume(context) : platform::semawakeup(m->sema);
    }
  }
  return woken;
}

bool M::is_woken() const { return Link::in(nextwaitm).stage() != Link::kLive; }

bool M::is_orphan() const { return load<kAcquire>(epoch) != platform::fork_epoch(); }

bool M::release() {
  Link link = Link::in(nextwaitm);
  while (link.stage() == Link::kLive && !link.replace(nextwaitm, link.changed(link.next, Link::kDead))) {
    link = Link::in(nextwaitm);
  }
  const bool woken = link.stage() != Link::kLive && !is_orphan();

  Cursor cursor(bucket_of(load<kRelaxed>(address)).waitm);
  for (M* older = nullptr; (older = cursor.peek()) != nullptr && Link::in(nextwaitm).stage() == Link::kDead;) {
    cursor.pass(*older);
  }
  // An orphan's semaphore may still be posted, so it is not used again.
  if (is_orphan()) return false;
  commons().ms.give_back(index);
  return woken;
}

}  // namespace lock2::internal
