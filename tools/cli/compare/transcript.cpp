#include "tools/cli/compare/transcript.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {

// Without O_APPEND, processes that write at the same moment would overwrite each other.
Transcript::Transcript() : file_(memfd_create("lock2-output", MFD_CLOEXEC)) {
  if (!file_.is_open() || fcntl(file_.get(), F_SETFL, O_APPEND) != 0) fail_with_errno("cannot redirect the output");
}

std::string Transcript::tail(off_t size) const {
  const off_t end = std::max<off_t>(0, lseek(file_.get(), 0, SEEK_END));
  size = std::min(size, end);
  std::string text(static_cast<std::size_t>(size), '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(0, pread(file_.get(), text.data(), text.size(), end - size))));
  return text;
}

std::string Transcript::last_words(const std::string& subject) const {
  constexpr off_t kShown = 2000;
  std::string text;
  for (std::string& line : lines_in(tail(kShown))) {
    std::ranges::replace(line, '\t', ' ');
    text += "\n  " + printable(line);
  }
  return text.empty() ? "" : "\n" + subject + " ended with:" + text;
}

int open_null_device() {
  const int device = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (device < 0) fail_with_errno("cannot open /dev/null");
  return device;
}

}  // namespace lock2::cli
