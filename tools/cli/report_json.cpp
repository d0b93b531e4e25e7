// The JSON forms of check and profile. They have every frame that was recorded, whatever --depth says.
#include <sys/wait.h>

#include "tools/cli/check/findings.hpp"
#include "tools/cli/profile/contention.hpp"
#include "tools/cli/shared/json.hpp"

namespace lock2::cli {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const Subject& subject) {
  const int status = subject.ending ? subject.ending->status : 0;
  return {{"command", subject.command},
          {"pid", subject.pid},
          {"exit_status", subject.ending && WIFEXITED(status) ? Json(WEXITSTATUS(status)) : Json()},
          {"signal", WIFSIGNALED(status) ? Json(WTERMSIG(status)) : Json()}};
}

Json frames_of(record::Id stack, Symbols& symbols) {
  Json frames = Json::array();
  for (const Frame* frame : symbols.frames(stack)) {
    frames.push_back({{"function", or_null(frame->source.function)},
                      {"file", or_null(frame->source.file)},
                      {"line", frame->source.line != 0 ? Json(frame->source.line) : Json()},
                      {"module", or_null(frame->module)},
                      {"offset", frame->address}});
  }
  return frames;
}

Json describe(const record::Acquisition& acquisition, Symbols& symbols) {
  if (acquisition.lock.bits == 0) return {};
  const record::Mode granted = once_granted(acquisition.mode);
  const char* reading = granted == record::Mode::kRead ? "read" : "upgradable";
  const char* mode = granted == record::Mode::kExclusive ? "write" : reading;
  return {{"lock", symbols.name_lock(acquisition.lock)},
          {"mode", acquisition.is_rwlock ? mode : "mutex"},
          {"stack", frames_of(acquisition.stack, symbols)}};
}

Json describe(const Finding& finding, Symbols& symbols) {
  Json links = Json::array();
  for (const record::Ordering& link : finding.links) {
    links.push_back(
        {{"thread", link.thread}, {"held", describe(link.held, symbols)}, {"wanted", describe(link.wanted, symbols)}});
  }
  return {{"kind", std::array{"inversion", "nested_read", "deadlock"}.at(finding.kind)},
          {"pid", finding.links[0].process.pid},
          {"length", finding.length},
          {"links", links}};
}

Json describe(pid_t pid, pid_t id, const ThreadState& thread, Symbols& symbols) {
  const Wait& wait = thread.wait;
  Json holders = Json::array();
  for (const Holder& holder : wait.holders) {
    holders.push_back({{"thread", holder.thread}, {"took_at", frames_of(holder.took_at, symbols)}});
  }
  return {
      {"pid", pid},
      {"thread", id},
      {"name", thread.name},
      {"waits_for",
       std::array{"nothing", "lock", "loader_lock", "thread", "condition", "lock_or_condition", "other"}.at(wait.kind)},
      {"lock", wait.is_for_a_lock() ? Json(name_of_lock(wait, symbols)) : Json()},
      {"holders", holders},
      {"stack", frames_of(thread.stack, symbols)}};
}

Json describe(const TallyByStack& tallies, Symbols& symbols) {
  std::vector<std::pair<record::Id, Tally>> sorted(tallies.begin(), tallies.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.total; });
  Json list = Json::array();
  for (const auto& [stack, tally] : sorted) {
    list.push_back({{"count", tally.count}, {"nanoseconds", tally.total}, {"stack", frames_of(stack, symbols)}});
  }
  return list;
}

Json describe(const ContendedLock& lock, Symbols& symbols) {
  Json json = {{"name", lock.name},
               {"kind", lock.kind_name()},
               {"instances", lock.instances.size()},
               {"waits", lock.waits.count},
               {"unfinished_waits", lock.unfinished_waits},
               {"wait_nanoseconds", lock.waits.total},
               {"longest_nanoseconds", lock.waits.longest},
               {"waiters", describe(lock.waiters, symbols)}};
  if (!lock.is_lock) return json;
  json["holder_unknown_nanoseconds"] = lock.unblamed();
  json["holders"] = describe(lock.holders, symbols);
  return json;
}

}  // namespace

std::string to_json(const CheckResult& result, Symbols& symbols) {
  Json json = describe(result.subject);
  json["status"] = result.status;
  json["findings"] = json["threads"] = Json::array();
  for (const Finding& finding : result.findings.all()) json["findings"].push_back(describe(finding, symbols));
  for (const Snapshot& snapshot : result.snapshots) {
    for (const auto& [id, thread] : snapshot.threads)
      json["threads"].push_back(describe(snapshot.pid, id, thread, symbols));
  }
  json["deadlocked_threads"] = result.ring;
  json["hung_processes"] = result.hung;
  json["suppressed"] = result.suppressed;
  json["not_checked"] = result.gaps;
  json["notes"] = result.notes;
  return dump(json);
}

std::string to_json(const Profile& profile, Symbols& symbols) {
  Json json = describe(profile.subject);
  json["nanoseconds"] = profile.end - profile.start;
  json["locks"] = json["work_waits"] = Json::array();
  for (const ContendedLock& lock : profile.locks) json["locks"].push_back(describe(lock, symbols));
  for (const ContendedLock& row : profile.work) json["work_waits"].push_back(describe(row, symbols));
  json["unrecorded_nanoseconds"] = {{"locks", profile.unrecorded.on_locks},
                                    {"sleep", profile.unrecorded.asleep},
                                    {"other", profile.unrecorded.in_other_calls}};
  json["not_profiled"] = profile.gaps;
  json["notes"] = profile.notes;
  return dump(json);
}

}  // namespace lock2::cli
