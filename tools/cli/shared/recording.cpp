#include "tools/cli/shared/recording.hpp"

#include <cinttypes>
#include <filesystem>
#include <random>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"
#include "tools/record/segment.hpp"

namespace lock2::cli {

SharedMemory::SharedMemory(std::size_t size, std::uint64_t magic) : address_(record::create_segment(id_, size)) {
  if (address_ == nullptr) {
    fail_with_errno(
        format("cannot get %zu MiB of System V shared memory to record in (see ipcs -l and ulimit -v)", size >> 20));
  }
  std::random_device random;
  census().magic = magic;
  census().key = std::uniform_int_distribution<std::uint64_t>()(random);
  census().reader = getpid();
}

SharedMemory::~SharedMemory() {
  pid_t self = getpid();
  if (census().reader.compare_exchange_strong(self, 0)) census().closed = true;
  shmdt(address_);
}

std::unique_ptr<SharedMemory> SharedMemory::of(pid_t process, std::size_t size, std::uint64_t magic) {
  const std::string refusal = "cannot attach to process " + describe_task(process);
  const std::optional<std::vector<int>> segments = segments_of(process);
  if (!segments) throw Failure(refusal + ": only its user can, or root, and only root once it has changed its user");
  if (segments->empty()) return nullptr;
  std::error_code unknown;
  const auto theirs = std::filesystem::read_symlink(format("/proc/%d/ns/ipc", process), unknown);
  if (!unknown && theirs != std::filesystem::read_symlink("/proc/self/ns/ipc")) {
    throw Failure(refusal + format(": it is in another IPC namespace; put \"nsenter -t %d -i\" before lock2", process));
  }
  for (const int id : *segments) {
    void* address = record::attach_segment(id, size);
    if (address == nullptr && errno != EINVAL) fail_with_errno(refusal);
    if (address == nullptr) continue;
    if (static_cast<record::Census*>(address)->magic == magic) {
      return std::unique_ptr<SharedMemory>(new SharedMemory(address, id));
    }
    shmdt(address);
  }
  return nullptr;
}

Environment SharedMemory::environment(const char* library) const {
  return Environment().preload(library).set(record::kAddressVariable, format("%d:%" PRIx64, id_, census().key));
}

bool SharedMemory::is_mapped_by(pid_t process) const {
  const std::vector<int> segments = segments_of(process).value_or(std::vector<int>());
  return std::find(segments.begin(), segments.end(), id_) != segments.end();
}

void SharedMemory::admit_applicant() const {
  const uid_t user = census().applicant.exchange(0);
  shmid_ds status{};
  if (user == 0 || shmctl(id_, IPC_STAT, &status) != 0) return;
  status.shm_perm.uid = user;
  shmctl(id_, IPC_SET, &status);
}

void wipe(void* start, std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* const bytes = static_cast<char*>(start);
  const std::size_t head = std::min(size, -reinterpret_cast<std::uintptr_t>(start) % page);
  const std::size_t whole = (size - head) / page * page;
  std::memset(bytes, 0, head);
  if (madvise(bytes + head, whole, MADV_REMOVE) != 0) std::memset(bytes + head, 0, whole);
  std::memset(bytes + head + whole, 0, size - head - whole);
}

}  // namespace lock2::cli
