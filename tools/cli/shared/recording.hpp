// The command's end of the shared memory.
#pragma once

#include <memory>

#include "tools/cli/shared/environment.hpp"
#include "tools/record/census.hpp"

namespace lock2::cli {

// It has no name in any file system, so nothing is left behind however the command ends.
class SharedMemory {
 public:
  // A new recording, which this command reads.
  SharedMemory(std::size_t size, std::uint64_t magic);

  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // The recording of this kind that `process` writes to, or null. Fails if the caller may not have it.
  static std::unique_ptr<SharedMemory> of(pid_t process, std::size_t size, std::uint64_t magic);

  template <class Layout>
  static std::unique_ptr<SharedMemory> of(pid_t process) {
    return of(process, sizeof(Layout), Layout::kMagic);
  }

  template <class Layout>
  [[nodiscard]] Layout& as() const {
    return *static_cast<Layout*>(address_);
  }
  [[nodiscard]] record::Census& census() const { return as<record::Census>(); }

  // The environment in which `library` records here.
  [[nodiscard]] Environment environment(const char* library) const;

  // Whether that process has attached this recording.
  [[nodiscard]] bool is_mapped_by(pid_t process) const;

  // Gives access to the user that a recorded process has become, in place of the last such user. Its creator keeps it.
  void admit_applicant() const;

 private:
  SharedMemory(void* address, int id) : id_(id), address_(address) {}

  int id_ = -1;
  void* address_;
};

// Makes part of a recording zeros again, and gives its pages back.
void wipe(void* start, std::size_t size);

}  // namespace lock2::cli
