#include "tools/cli/compare/server.hpp"

#include <sys/wait.h>

#include <cmath>
#include <set>

#include "tools/cli/compare/step.hpp"
#include "tools/cli/compare/transcript.hpp"
#include "tools/cli/shared/descendants.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/strays.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// To get ready, and to stop, unless there is a --timeout.
constexpr Seconds kDefaultLimit = 30;

bool is_crash(const Ending& ending) {
  return WIFSIGNALED(ending.status) && WTERMSIG(ending.status) != SIGTERM && WTERMSIG(ending.status) != SIGKILL;
}

// The server and its clients, which are --ready and --load. Each client has a process group of its own, and every
// other descendant is the server's, since a daemon leaves the group in which it began.
class Trial {
 public:
  explicit Trial(const Run& run) : run_(run), limit_(run.options.limit != 0 ? run.options.limit : kDefaultLimit) {
    const Descriptor input(run.open_input());
    const int log = server_output_.descriptor();
    server_ = spawn(run.program, run.environment(), {input.get(), log, log}, signals_.previous_mask(), Group::kOwn);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // After a failure the server still gets a moment to save its data. A second Ctrl-C cuts that short.
  ~Trial() {
    constexpr Seconds kGrace = 5;
    kill_clients();
    interruption_ = 0;
    const record::Nanos deadline = told_.empty() ? deadline_after(now(), std::min(kGrace, limit_)) : 0;
    while (!is_gone_ && interruption_ == 0 && now() < deadline) {
      tell_server_to_stop();
      attend();
    }
    descendants_.kill_all();
    reap();
  }

  void await_readiness() {
    constexpr Seconds kPause = 0.02;
    const char* const when = "before it was ready";
    Step step(run_.name, "--ready to succeed", limit_);
    std::string last_answer = "It had not ended once.";
    for (;;) {
      const Transcript output;
      const std::optional<Ending> ending = run_client(run_.options.ready, output, step, when);
      if (ending && ending->succeeded()) return;
      if (ending) last_answer = "It last " + ending->describe() + "." + output.last_words("Its output");
      if (ending && (ending->shell_status() == kCannotExecute || ending->shell_status() == kNotFound)) {
        fail("the shell could not run --ready" + output.last_words("Its output"));
      }
      if (!step.has_time_left()) {
        fail("--ready did not succeed within " + allowance() + ". " + last_answer + server_s_last_words(), kTimedOut);
      }
      watch_server_for(kPause, when);
    }
  }

  // Returns how long it took.
  double run_load(const Transcript& output) {
    constexpr Seconds kTimeToDie = 0.1;
    const char* const when = "during the load";
    Step step(run_.name, "--load to end", run_.options.limit);
    const std::optional<Ending> ending = run_client(run_.options.load, output, step, when);
    if (!ending) fail("--load did not end within " + allowance() + output.last_words("Its output"), kTimedOut);
    if (ending->succeeded()) return step.nanos();
    // A dying server closes its sockets before it ends, so the load may fail first.
    watch_server_for(kTimeToDie, when);
    const char* hint =
        run_.options.ready.empty() ? ". With no --ready, the server may not have been listening yet" : "";
    fail("--load " + ending->describe() + hint + output.last_words("Its output") + server_s_last_words());
  }

  // Returns what the server has used since it started.
  Figures stop_server() {
    kill_clients();
    if (run_.census() != nullptr) {
      for (const pid_t process : server_processes()) announce_if_stray(*run_.census(), process);
    }
    Step step(run_.name, "the server to stop", limit_);
    while (!is_gone_) {
      if (!step.has_time_left()) {
        fail("the server did not stop within " + allowance() + " of SIGTERM. Killed " +
                 describe_processes(server_processes()) + server_s_last_words(),
             kTimedOut);
      }
      tell_server_to_stop();
      attend();
      if (interruption_ != 0) run_.fail_interrupted(interruption_);
    }
    if (death_ && is_crash(*death_))
      fail("the server " + death_->describe() + " as it stopped" + server_s_last_words());
    return usage_;
  }

  [[noreturn]] void fail(const std::string& cause, int status = kRunFailed) const {
    throw Failure("no comparison: in " + run_.name + ", " + cause, status);
  }

 private:
  // Returns nothing if the step's time has run out.
  std::optional<Ending> run_client(const std::string& command, const Transcript& output, Step& step, const char* when) {
    const Streams streams{nowhere_.get(), output.descriptor(), output.descriptor()};
    client_ending_.reset();
    client_ =
        spawn(Program({"/bin/sh", "-c", command}), plain_environment(), streams, signals_.previous_mask(), Group::kOwn);
    client_groups_.insert(client_);
    while (!client_ending_ && step.has_time_left()) watch_server(when);
    return client_ending_;
  }

  void watch_server_for(Seconds time, const char* when) {
    for (const record::Nanos end = deadline_after(now(), time); now() < end;) watch_server(when);
  }

  void watch_server(const char* when) {
    attend();
    if (interruption_ != 0) run_.fail_interrupted(interruption_);
    if (death_) fail("the server " + death_->describe() + " " + when + server_s_last_words());
  }

  // Sleeps for a moment, or until a child ends or a signal comes.
  void attend() {
    const std::optional<siginfo_t> signal = signals_.take(kLookInterval);
    if (signal && signal->si_signo != SIGCHLD) interruption_ = signal->si_signo;
    if (run_.witnesses != nullptr) run_.witnesses->admit_applicant();
    reap();
  }

  void reap() {
    std::optional<Ending> latest;  // Of the server's processes that this call reaps.
    for (pid_t child = 0; (child = peek_at_children().value_or(0)) != 0;) {
      const bool is_server_s = !is_client_s(child) && !descendants_.is_stranger(child);
      if (is_server_s && run_.census() != nullptr) announce_if_stray(*run_.census(), child);
      Ending ending;
      wait4(child, &ending.status, 0, &ending.usage);
      if (child == client_) client_ending_ = ending;
      if (is_server_s) {
        usage_.add(ending.usage);
        latest = ending;
        // The first process may exit with status 0 and leave a daemon.
        if (is_crash(ending) || (child == server_ && !ending.succeeded() && !death_)) death_ = ending;
      }
      // A search of /proc misses a daemon whose parent forks and exits meanwhile. That parent is then still to be
      // reaped.
      if (latest) is_gone_ = server_processes().empty();
    }
    if (is_gone_ && !death_) death_ = latest;
    // Once a group is empty, its number may go to some other process.
    std::erase_if(client_groups_, [](pid_t group) { return kill(-group, 0) != 0; });
  }

  void kill_clients() {
    std::vector<pid_t> clients = descendants_.running();
    std::erase_if(clients, [&](pid_t process) { return !is_client_s(process); });
    for (const pid_t process : clients) kill(process, SIGKILL);
  }

  // All its processes are told at once, as systemd does. Of those that it starts later, only orphans are.
  void tell_server_to_stop() {
    const bool is_first_time = told_.empty();
    for (const pid_t process : server_processes()) {
      const bool is_due = is_first_time || status_of(process).value_or(TaskStatus{}).parent == getpid();
      if (is_due && told_.insert(process).second) kill(process, SIGTERM);
    }
  }

  // A wrapper such as timeout(1) makes a group of its own, so the parents count too.
  [[nodiscard]] bool is_client_s(pid_t process) const {
    return std::ranges::any_of(lineage_of(process), [&](pid_t id) { return client_groups_.contains(getpgid(id)); });
  }

  [[nodiscard]] std::vector<pid_t> server_processes() const {
    std::vector<pid_t> processes = descendants_.running();
    std::erase_if(processes, [&](pid_t process) { return is_client_s(process); });
    return processes;
  }

  [[nodiscard]] std::string allowance() const { return duration(limit_ * 1e9); }
  [[nodiscard]] std::string server_s_last_words() const { return server_output_.last_words("The server's output"); }

  const Run& run_;
  Seconds limit_;
  Signals signals_;
  int interruption_ = 0;
  Descendants descendants_;
  Descriptor nowhere_{open_null_device()};

  Transcript server_output_;
  pid_t server_ = 0;
  Figures usage_;
  std::optional<Ending> death_;  // Of its last process, or of one without which it cannot go on.
  bool is_gone_ = false;
  std::set<pid_t> told_;  // To stop.

  pid_t client_ = 0;
  std::optional<Ending> client_ending_;
  std::set<pid_t> client_groups_;
};

double read_metric(const Trial& trial, const MetricPattern& metric, const Transcript& output) {
  constexpr off_t kSearched = 16 << 20;
  const std::optional<std::string> text = metric(output.tail(kSearched));
  if (!text) trial.fail("--metric matched no line of the load's output" + output.last_words("That output"));
  char* rest = nullptr;
  const double number = std::strtod(text->c_str(), &rest);
  if (*rest == '\0' && number > 0 && std::isfinite(number)) return number;
  trial.fail("--metric captured \"" + printable(*text) + "\", which is not a number above 0" +
             output.last_words("The load's output"));
}

}  // namespace

Figures time_server(const Run& run, const MetricPattern& metric) {
  const Transcript output;
  Trial trial(run);
  if (!run.options.ready.empty()) trial.await_readiness();
  const double nanos = trial.run_load(output);
  Figures figures = trial.stop_server();
  figures.wall_nanos = nanos;
  if (metric) figures.metric = read_metric(trial, metric, output);
  return figures;
}

}  // namespace lock2::cli
