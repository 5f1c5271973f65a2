#include <sys/mman.h>

#include <atomic>
#include <whilst/array.hpp>

namespace whilst::detail {

std::shared_ptr<void> allocate_huge_pages(std::size_t bytes) {
  // Arrays that are read side by side would crowd the same cache sets if all began alike.
  constexpr std::size_t kStagger = std::size_t{5} * 128;
  static std::atomic<std::size_t> count;
  const std::size_t offset = count.fetch_add(1, std::memory_order_relaxed) % 32 * kStagger;

  const std::size_t mapped = offset + bytes + kHugePageBytes;
  void* const block =
      ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  void* first = block;
  std::size_t room = mapped;
  std::align(kHugePageBytes, offset + bytes, first, room);
  ::madvise(first, offset + bytes, MADV_HUGEPAGE);
  return {static_cast<char*>(first) + offset, [=](void* /*values*/) { ::munmap(block, mapped); }};
}

}  // namespace whilst::detail
