// The command line.
#include <lock2/version.h>

#include <CLI/CLI.hpp>
#include <climits>
#include <cstdio>

#include "tools/cli/compare/statistics.hpp"
#include "tools/cli/shared/commands.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// Newer releases of CLI11 drop commas from a number, and would read "--pid 12,34" as process 1234.
CLI::Validator whole_number(unsigned least, unsigned most) {
  const auto has_no_comma = [](const std::string& text) {
    return contains(text, ",") ? "needs one whole number, and not \"" + printable(text) + "\"" : "";
  };
  return CLI::Validator(has_no_comma, "") & CLI::Range(least, most).description("");
}

// 0 if `text` is not a number with an optional unit. CLI11's own reading would take "1,5s" for 15 seconds.
Seconds to_seconds(const std::string& text) {
  const std::map<std::string, Seconds> units = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const auto unit = units.find(CLI::detail::to_lower(CLI::detail::trim_copy(rest)));
  return unit != units.end() ? number * unit->second : 0;
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "lock2 " LOCK2_VERSION_STRING);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Example:\n  lock2 compare -- sysbench mutex --threads=4 --mutex-num=1 run\n\n"
        "See \"lock2 SUBCOMMAND --help\" and \"man lock2\".");
    add_run();
    add_compare();
    add_profile();
    add_check();
  }

  int parse_and_run(int argc, char** argv) {
    // What follows "--" is the program's, and is kept from the parser, which would read its options as ours.
    char** const end = argv + argc;
    char** const dashes = std::find(argv, end, std::string_view("--"));
    if (dashes != end) words_.assign(dashes + 1, end);
    try {
      app_.parse(static_cast<int>(dashes - argv), argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ExtrasError& error) {
      throw Failure(error.what() + std::string("\nusage: lock2 run|compare|profile|check ") + kOperands);
    } catch (const CLI::ParseError& error) {
      throw Failure(error.what());
    }
    if (!command_) {
      std::fputs(app_.help().c_str(), stderr);
      return kOwnError;
    }
    if (pid_ != 0 && !words_.empty()) throw Failure("give either --pid or a program, not both");
    if (pid_ != 0) return app_.got_subcommand("check") ? check(pid_, check_) : profile(pid_, profile_);
    if (words_.empty()) throw Failure("no program given\nusage: lock2 " + std::string(argv[1]) + " " + kOperands);
    return command_(Program(words_));
  }

 private:
  using Command = std::function<int(const Program&)>;
  static constexpr const char* kOperands = "[OPTIONS] -- PROGRAM [ARGS]";

  struct UsageWithProgram : CLI::Formatter {
    std::string make_usage(const CLI::App* app, std::string name) const override {
      const bool attaches = app->get_option_no_throw("--pid") != nullptr;
      return "Usage: " + name + " " + kOperands + "\n" + (attaches ? "       " + name + " [OPTIONS] --pid PID\n" : "");
    }
  };

  CLI::App& add(const char* name, const char* summary, const char* details, const Command& command) {
    return *app_.add_subcommand(name, summary)
                ->footer(details)
                ->formatter(std::make_shared<UsageWithProgram>())
                ->callback([this, command] { command_ = command; });
  }

  static void add_count(CLI::App& app, const char* name, unsigned& count, const char* help, unsigned least,
                        unsigned most) {
    app.add_option(name, count, help + (" (default " + std::to_string(count) + ")"))
        ->check(whole_number(least, most))
        ->type_name("N");
  }

  static void add_file(CLI::App& app, const char* name, std::string& path, const char* help) {
    app.add_option(name, path, help)->type_name("FILE");
  }

  static CLI::Option* add_text(CLI::App& app, const char* name, std::string& text, const char* type, const char* help) {
    const auto is_not_empty = [](const std::string& given) { return given.empty() ? "cannot be empty" : ""; };
    return app.add_option(name, text, help)->check(CLI::Validator(is_not_empty, ""))->type_name(type);
  }

  static CLI::Option* add_time(CLI::App& app, const char* name, Seconds& time, const char* help) {
    const auto parse = [&time, name](const std::string& text) {
      constexpr Seconds kYear = 365 * 24 * 3600;
      time = to_seconds(text);
      if (time > 0 && time <= kYear) return;
      throw Failure(name + (" needs a time such as 500ms, 10s, 2m or 1h, up to a year, and not \"" + printable(text)) +
                    "\"");
    };
    return app.add_option_function<std::string>(name, parse, help)->type_name("TIME");
  }

  // Returns the option --pid.
  CLI::Option* add_report_options(CLI::App& app, ReportOptions& options, const char* pid_help) {
    add_file(app, "-o,--output", options.output, "Write the report to FILE, or with \"-\" to standard output");
    add_count(app, "--depth", options.depth, "Frames to show of each stack", 1, 1000);
    app.add_flag("--json", options.json, "Write the report as JSON");
    app.add_option("--suppressions", options.suppressions,
                   R"(Leave out what FILE names, in lines of "function: NAME", "module: NAME" or "lock: NAME")")
        ->allow_extra_args(false)
        ->type_name("FILE");
    app.add_option("--ignore", options.ignored, "One such line, or just a lock's name")
        ->allow_extra_args(false)
        ->type_name("RULE");
    return app.add_option("--pid", pid_, pid_help)->check(whole_number(1, INT_MAX))->type_name("PID");
  }

  void add_run() {
    add("run", "Run a program with lock2 in place of glibc's locks",
        "Child processes get lock2 too. Any LD_PRELOAD is kept. The exit status is the program's.",
        [this](const Program& program) { return run(program, run_); })
        .add_flag("--attachable", run_.attachable, "Let \"lock2 profile --pid\" attach to it later");
  }

  void add_compare() {
    CLI::App& app =
        add("compare", "Time a program with and without lock2",
            "Runs the program many times, in pairs, and discards its output. A ratio above 1 favours lock2.\n"
            "With --load the program is a server: each run starts it, times the load, and stops it with SIGTERM.\n"
            "Exits with status 1 if a run fails, and 124 if one takes too long.",
            [this](const Program& program) { return compare(program, compare_); });
    add_count(app, "-n,--runs", compare_.runs, "Timed runs of each side, at least 6", kFewestRuns, kMostRuns);
    add_count(app, "--warmups", compare_.warmups, "Untimed runs of each side", 0, kMostRuns);
    add_file(app, "--input", compare_.input, "Standard input for every run (default: empty)");
    CLI::Option* load =
        add_text(app, "--load", compare_.load, "COMMAND", "Time this shell command while the program serves it");
    add_text(app, "--ready", compare_.ready, "COMMAND", "Start the load once this shell command succeeds")->needs(load);
    add_text(app, "--metric", compare_.metric, "REGEX",
             "Also compare a number in the load's output, as in 'TPS: ([0-9.]+)'")
        ->needs(load);
    add_time(app, "--timeout", compare_.limit,
             "Give up if a run, or a server's start, load or stop, takes longer (default: 30s to start or stop)");
    app.add_flag("--json", compare_.json, "Print JSON, with every run's figures");
  }

  void add_profile() {
    CLI::App& app = add("profile", "Rank a program's contended locks, with who waited and who held them",
                        "The report covers children and daemons, and is written however they end, Ctrl-C included.\n"
                        "The exit status is the program's.",
                        [this](const Program& program) { return profile(program, profile_); });
    add_report_options(app, profile_, "Profile a running process that \"lock2 run --attachable\" started");
    add_time(app, "--duration", profile_.limit, "Report after TIME, such as 10s, and leave the program running");
    add_count(app, "--locks", profile_.locks, "Rows to show in each table", 1, 100'000);
    add_count(app, "--stacks", profile_.stacks, "Holders and waiters to show for each lock", 0, 100'000);
    add_file(app, "--pprof", profile_.pprof, "Also write the whole profile for \"go tool pprof\"");
    add_file(app, "--trace", profile_.trace, "Also write a timeline of waits and holders for Perfetto");
  }

  void add_check() {
    CLI::App& app =
        add("check", "Find lock-order inversions and deadlocks",
            "Reports locks taken in conflicting orders even if nothing hung, and ends a deadlocked program.\n"
            "Exits with status 66 on a finding, 67 if it could not see everything, and otherwise with the program's.",
            [this](const Program& program) { return check(program, check_); });
    CLI::Option* pid = add_report_options(app, check_, "List the blocked threads of a running process");
    add_time(app, "--timeout", check_.limit, "After TIME, such as 10s, list the blocked threads and kill the program");
    pid->excludes("--timeout", "--suppressions", "--ignore");
  }

  CLI::App app_{"Speed up, time, profile and check the locks of an unmodified program.", "lock2"};
  Command command_;
  CommandLine words_;
  pid_t pid_ = 0;
  RunOptions run_;
  CompareOptions compare_;
  ProfileOptions profile_;
  ReportOptions check_;
};

}  // namespace
}  // namespace lock2::cli

int main(int argc, char** argv) {
  try {
    return lock2::cli::Parser().parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lock2: %s\n", error.what());
    const auto* failure = dynamic_cast<const lock2::cli::Failure*>(&error);
    return failure != nullptr ? failure->status() : lock2::cli::kOwnError;
  }
}
