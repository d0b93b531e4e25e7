// The command's end of the shared memory.
#pragma once

#include "tools/cli/descriptor.hpp"
#include "tools/cli/environment.hpp"
#include "tools/record/layout.hpp"

namespace lock2::cli {

// It has no name in any file system, so nothing is left behind however the command ends. Programs open it through
// /proc, which still works after they have closed their descriptors.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // The environment in which `library` records here.
  [[nodiscard]] Environment environment(const char* library) const;

  // A recorded pid may be from another namespace, and mean a stranger here.
  [[nodiscard]] bool is_mapped_by(pid_t process) const;

 protected:
  [[nodiscard]] void* address() const { return address_; }

 private:
  Descriptor file_;
  std::size_t size_;
  void* address_;
};

template <class Layout>
class Recording : public SharedMemory {
 public:
  Recording() : SharedMemory(sizeof(Layout)) { data().common.magic = Layout::kMagic; }

  [[nodiscard]] Layout& data() const { return *static_cast<Layout*>(address()); }
};

// What a report has to admit about the parts that both tools share, as whole lines.
std::string describe_gaps(const record::Common& common);

}  // namespace lock2::cli
