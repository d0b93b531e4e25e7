// System V shared memory, as both the command and the recorded processes use it.
#pragma once

#include <sys/mman.h>
#include <sys/shm.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace lock2::record {

// Null, with errno set, if it may not be attached or has another size.
inline void* attach_segment(int id, std::size_t size) {
  shmid_ds status{};
  if (shmctl(id, IPC_STAT, &status) != 0) return nullptr;
  errno = EINVAL;
  void* memory = status.shm_segsz == size ? shmat(id, nullptr, 0) : MAP_FAILED;
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_DONTDUMP);
  return memory;
}

// Only this user and root may attach it. Linux lets them, although it is marked for removal from the start.
inline void* create_segment(int& id, std::size_t size) {
  id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
  if (id < 0) return nullptr;
  void* memory = attach_segment(id, size);
  shmctl(id, IPC_RMID, nullptr);
  return memory;
}

}  // namespace lock2::record
