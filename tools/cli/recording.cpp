#include "tools/cli/recording.hpp"

#include <sys/mman.h>

#include <fstream>

#include "tools/cli/failure.hpp"
#include "tools/cli/text.hpp"

namespace lock2::cli {

constexpr const char* kName = "lock2-recording";

SharedMemory::SharedMemory(std::size_t size) : file_(memfd_create(kName, MFD_CLOEXEC)), size_(size) {
  const bool sized = file_.is_open() && ftruncate(file_.get(), static_cast<off_t>(size)) == 0;
  address_ = sized ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0) : MAP_FAILED;
  if (address_ == MAP_FAILED) fail_with_errno("cannot make the memory to record in");
}

SharedMemory::~SharedMemory() { munmap(address_, size_); }

Environment SharedMemory::environment(const char* library) const {
  return Environment().preload(library).set(record::kPathVariable, format("/proc/%d/fd/%d", getpid(), file_.get()));
}

bool SharedMemory::is_mapped_by(pid_t process) const {
  struct stat status {};
  fstat(file_.get(), &status);
  const std::string inode = " " + std::to_string(status.st_ino) + " ";
  std::ifstream maps(format("/proc/%d/maps", process));
  for (std::string line; std::getline(maps, line);) {
    if (line.find(inode) != std::string::npos && line.find(kName) != std::string::npos) return true;
  }
  return false;
}

std::string describe_gaps(const record::Common& common) {
  std::string text;
  if (common.processes == 0) text += "Nothing was recorded: the program did not load lock2's library.\n";
  if (common.lost_stacks != 0) {
    text += "Dropped: " + counted(common.lost_stacks, "stack") + ", because the table of stacks was full.\n";
  }
  return text;
}

}  // namespace lock2::cli
