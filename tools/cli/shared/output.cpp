#include "tools/cli/shared/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <utility>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

bool is_stream(const std::string& path) { return path.empty() || path == "-"; }

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status;
}

}  // namespace

Output::Output(const std::string& path, int stream)
    : name_(is_stream(path) ? "the report" : printable(path)),
      file_(is_stream(path) ? fcntl(path.empty() ? stream : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)),
      must_truncate_(!is_stream(path)) {
  if (!file_.is_open()) fail_with_errno("cannot write " + name_);
}

void Output::write(const std::string& text) {
  const bool truncates = std::exchange(must_truncate_, false) && S_ISREG(status_of(file_).st_mode);
  if (truncates && ftruncate(file_.get(), 0) != 0) fail_with_errno("cannot write " + name_);
  // It would end the command without a word. The program, which may start later, must not inherit this.
  const sighandler_t on_size_limit = std::signal(SIGXFSZ, SIG_IGN);
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t written = ::write(file_.get(), text.data() + done, text.size() - done);
    if (written < 0) fail_with_errno("cannot write " + name_ + (errno == EFBIG ? " (see ulimit -f)" : ""));
    done += static_cast<std::size_t>(written);
  }
  std::signal(SIGXFSZ, on_size_limit);
}

bool Output::is_same_file(const Output& other) const {
  const struct stat ours = status_of(file_);
  const struct stat theirs = status_of(other.file_);
  return S_ISREG(ours.st_mode) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

}  // namespace lock2::cli
