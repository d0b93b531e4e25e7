// Combining. A waiter publishes its section in a record, its "offer", and spins on that. A holder that came through
// `run` claims offers with one CAS each, runs them, and "answers" each waiter. A waiter that is not claimed in time
// withdraws, with a CAS too, and waits for the mutex like any other. So an offer that is overlooked costs only time.
//
// Any section may be the last use of the mutex, whose caller then frees it. So a waiter touches the mutex only while
// its offer is withdrawn, and a holder gives its last answer after the release.
#include <lock2/combine.h>

#include "lib/events.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/offers.hpp"
#include "lib/park/park.hpp"
#include "lib/policy/tickets.hpp"
#include "lib/policy/turnstile.hpp"
#include "lib/retry.hpp"
#include "platform/abandon.hpp"

namespace lock2::internal {
namespace {

// A holder starts no further round of offers after this long.
constexpr Nanos kLongestService = 50 * kMicrosecond;

// The more offers there are, the less often a waiter looks at its own. The cache line then stays with the holder from
// its claim to its answer.
constexpr Nanos kPollPerOffer = 100;

// Offers are timed in ticks of about a microsecond. One this old is from a waiter that has stopped or vanished, and
// what it refers to may be gone.
constexpr std::int32_t kStaleOffer = 1000;
std::uint32_t offer_time(Nanos now) { return static_cast<std::uint32_t>(now >> 10); }

constexpr unsigned kOfferProbes = 4;

// Only for use once they are mapped.
Offers& offers() { return *commons().offers.get(); }

Offers::Board& board_of(const lock2_mutex_t& mutex) { return offers().boards[spread<Offers::kBoardBits>(&mutex)]; }

// A holder claims only offers with its own token. So a forked child does not claim its parent's. The token also changes
// every 18 minutes, long before an old offer's time wraps around and looks recent again.
std::uint64_t offer_token(const lock2_mutex_t& mutex, Nanos now) {
  return token(&mutex, platform::fork_epoch()) ^ static_cast<std::uint64_t>(now) >> 40 << 40;
}

// Returns null if the offers that this thread hashes to are in use.
Offer* take_offer() {
  for (unsigned probe = 0; probe < kOfferProbes; ++probe) {
    Offer& offer = offers().all[(spread<Offers::kBits>(lock2_thread_self()) + probe) % Offers::kCount];
    if (cas<kAcquire>(offer.state, Offer::kUnused, Offer::kPrivate)) return &offer;
  }
  return nullptr;
}

// The waiter's side of one offer.
class Offering {
 public:
  Offering(lock2_mutex_t& mutex, Offer& offer) : mutex_(mutex), offer_(offer), token_(offer_token(mutex, made_at_)) {}

  // Returns 0 if a holder has run the section, EINPROGRESS with the mutex, and EAGAIN with neither.
  int wait() {
    store<kRelaxed>(Phase::bits_of(offer_.answer), Phase{0, offer_time(made_at_)}.bits());
    if (take_mutex()) return EINPROGRESS;
    const Nanos place = post();
    const Nanos crowd = load<kRelaxed>(board_of(mutex_).crowd);
    Spin spin(spin_time() + std::min<Nanos>(place + crowd, 96) * spin_time() / 8);
    // The holder may leave without serving it. The first in line looks for that often, and the others seldom.
    const Nanos interval = (place + crowd + 1) * kPollPerPlace;
    for (Nanos looked_at = 0; !is_answered() && spin.pause(crowd * kPollPerOffer);) {
      if (spin.elapsed() - looked_at < interval || !withdraw()) continue;
      if (take_mutex()) return EINPROGRESS;
      if (!cas<kRelease>(offer_.state, Offer::kPrivate, token_)) post();
      looked_at = spin.elapsed();
    }
    if (withdraw()) return EAGAIN;
    if (!is_answered()) sleep();
    return Phase::of(offer_.answer).pending != 0 ? 0 : EAGAIN;
  }

  // For a waiter that is jumped out of. After this, nobody runs the section.
  void abandon() {
    const std::uint64_t state = withdraw() ? Offer::kPrivate : load<kAcquire>(offer_.state);
    if (state == Offer::kClaimed || state == Offer::kAsleep) retry_until([this] { return is_answered(); });
    give_back();
  }

  void give_back() { store<kRelease>(offer_.state, Offer::kUnused); }

 private:
  [[nodiscard]] bool is_answered() const { return Phase::of(offer_.answer).number() != 0; }

  // It loads first, because a failed CAS would take the line from the holder.
  bool withdraw() {
    return load<kRelaxed>(offer_.state) == token_ && cas<kAcquire>(offer_.state, token_, Offer::kPrivate);
  }

  // Whether or not it gets the mutex, it sends the next unlock to the slow path, where the offers are served.
  bool take_mutex() {
    const Key seen = Key::in(mutex_.key);
    if (seen.is_open_to(0)) return seen.take(mutex_.key, kOffered);
    if (!seen.has(kOffered)) seen.replace(mutex_.key, seen.with(kOffered));
    return false;
  }

  // Opens the offer, and returns about how many are ahead. An addition, unlike a CAS, cannot fail among many waiters.
  unsigned post() {
    store<kRelease>(offer_.state, token_);
    const auto index = static_cast<std::size_t>(&offer_ - offers().all.data());
    Offers::Board& board = board_of(mutex_);
    const std::uint64_t bit = std::uint64_t{1} << index % 64;
    const std::uint64_t before = lock2_atomic_add_u64(&board.bits[index / 64], bit) - bit;
    if ((before & bit) != 0) lock2_atomic_add_u64(&board.bits[index / 64], 0 - bit);
    return static_cast<unsigned>(std::popcount(before & ~bit)) * static_cast<unsigned>(board.bits.size());
  }

  // The answer is a plain store, which may still be in its CPU's store buffer. So the first sleep has a timer.
  void sleep() {
    store<kSeqCst>(offer_.state, Offer::kAsleep);
    for (const Timeout timeout :
         {Timeout{Timeout::Kind::kMonotonic, platform::now(Timeout::Kind::kMonotonic) + kNap}, Timeout{}}) {
      if (sleep_out_phase(offer_.answer, 0, nullptr, timeout)) return;
    }
  }

  lock2_mutex_t& mutex_;
  Offer& offer_;
  Nanos made_at_ = platform::spin_clock();
  std::uint64_t token_;
};

// Returns as Offering::wait does.
int offer_section(lock2_mutex_t& mutex, lock2_section_t section, void* argument, std::size_t size) {
  // For a lone waiter, taking the mutex is faster than handing its section over.
  const bool is_alone = Ticket::spinners_in(mutex.hints.tickets) == 0 && Turnstile(mutex.hints.turnstile).is_open();
  if ((is_alone ? commons().offers.get() : commons().offers.get_or_map()) == nullptr) return EAGAIN;
  if (is_alone && load<kRelaxed>(board_of(mutex).crowd) == 0) return EAGAIN;
  SpinCredit credit = SpinCredit::for_locks();
  Offer* offer = credit.allows_spin() && spin_time() != 0 ? take_offer() : nullptr;
  if (offer == nullptr) return EAGAIN;
  const WaitEvent event(&mutex);
  offer->section.set(section, argument, size);
  Offering offering(mutex, *offer);
  const int result = platform::unless_abandoned([&] { return offering.wait(); }, [&] { offering.abandon(); });
  if (result == 0) offer->section.copy_back(argument, size);
  offering.give_back();
  credit.record(/*won=*/result != EAGAIN);
  event.end(/*acquired=*/result != EAGAIN);
  return result;
}

// The holder's side.
class Service {
 public:
  explicit Service(lock2_mutex_t& mutex) : board_(board_of(mutex)), token_(offer_token(mutex, now_)) {}

  // A round that finds several offers is followed by another, since more are probably on their way.
  void serve() {
    const Nanos began = now_;
    while (serve_round() > 1 && served_ < LOCK2_RUN_MAX_SERVED / 2) {
      now_ = platform::spin_clock();
      if (!is_within(began, kLongestService, now_)) break;
    }
  }

  // Call it after the release.
  void answer_last() {
    if (last_ != nullptr) answer(*last_, /*has_run=*/true);
  }

 private:
  // Clears the board, serves the offers that it showed, and returns how many.
  unsigned serve_round() {
    Offers::Board taken{};
    std::transform(board_.bits.begin(), board_.bits.end(), taken.bits.begin(),
                   [](auto& bits) { return lock2_atomic_swap_u64(&bits, 0); });
    unsigned crowd = 0;
    for (const std::uint64_t bits : taken.bits) crowd += static_cast<unsigned>(std::popcount(bits));
    store<kRelaxed>(board_.crowd, crowd - std::min(crowd, 1U));
    const unsigned before = served_;
    for (std::size_t word = 0; word < taken.bits.size(); ++word) {
      for (std::uint64_t bits = taken.bits[word]; bits != 0 && served_ < LOCK2_RUN_MAX_SERVED; bits &= bits - 1) {
        const std::size_t index = word * 64 + static_cast<std::size_t>(std::countr_zero(bits));
        serve_one(offers().all[index % Offers::kCount]);
      }
    }
    return served_ - before;
  }

  void serve_one(Offer& offer) {
    const std::uint64_t found = lock2_atomic_compare_exchange_u64(&offer.state, token_, Offer::kClaimed);
    if (found == Offer::kPrivate) cas<kRelaxed>(offer.state, Offer::kPrivate, Offer::kMissed);
    if (found != token_) return;
    if (static_cast<std::int32_t>(offer_time(now_) - Phase::of(offer.answer).pending) > kStaleOffer) {
      return answer(offer, /*has_run=*/false);
    }
    answer_last();
    last_ = &offer;
    offer.section();
    ++served_;
  }

  static void answer(Offer& offer, bool has_run) {
    store<kRelease>(Phase::bits_of(offer.answer), Phase::after(0, has_run ? 1 : 0).bits());
    LOCK2_COMPILER_FENCE();
    if (load<kRelaxed>(offer.state) == Offer::kAsleep) fence_and_unpark(&offer.answer.key, kAll);
  }

  Offers::Board& board_;
  Nanos now_ = platform::spin_clock();
  std::uint64_t token_;
  Offer* last_ = nullptr;
  unsigned served_ = 0;
};

bool has_offers(const lock2_mutex_t& mutex) {
  if (commons().offers.get() == nullptr) return false;
  const auto& words = board_of(mutex).bits;
  return std::any_of(words.begin(), words.end(), [](const std::uint64_t& bits) { return load<kRelaxed>(bits) != 0; });
}

}  // namespace
}  // namespace lock2::internal

int lock2_mutex_run_slow(lock2_mutex_t* mutex, lock2_section_t section, void* argument, std::size_t size,
                         const lock2_waiter_t* waiter, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  // Once its offer is claimed, a caller has to block until the answer. A fiber or a caller with a deadline cannot.
  const int result = waiter == nullptr && deadline == nullptr ? offer_section(*mutex, section, argument, size) : EAGAIN;
  if (result != EAGAIN) return result;
  const int error = lock_slow(*mutex, waiter, {clock, deadline});
  return error == 0 ? EINPROGRESS : error;
}

void lock2_mutex_serve_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  if (!has_offers(*mutex)) return lock2_mutex_unlock_slow(mutex);
  Service service(*mutex);
  service.serve();
  lock2_mutex_unlock_slow(mutex);
  service.answer_last();
}
