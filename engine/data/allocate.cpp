#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <whilst/array.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(block, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(block, bytes)
#endif

namespace whilst::detail {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;
constexpr std::align_val_t kCacheLine{64};

#ifdef __SANITIZE_THREAD__
// It does not follow mremap, and would blame new pages for what earlier ones there had seen.
constexpr bool kMayRemap = false;
#else
constexpr bool kMayRemap = true;
#endif

struct Mapping {
  void* first;
  std::size_t bytes;

  void operator()(void* /*values*/) const {
    if (first != nullptr) ::munmap(first, bytes);
  }
};

/// Whole huge pages, which the kernel then aligns when it moves them.
std::size_t in_huge_pages(std::size_t bytes) {
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

/// For state, where random access would otherwise wait for the page tables.
std::shared_ptr<void> allocate_huge_pages(std::size_t bytes) {
  // Arrays that are read side by side would crowd the same cache sets if all began alike.
  constexpr std::size_t kStagger = std::size_t{5} * 128;
  static std::atomic<std::size_t> count;
  const std::size_t offset = count.fetch_add(1, std::memory_order_relaxed) % 32 * kStagger;

  const std::size_t mapped = in_huge_pages(offset + bytes) + kHugePageBytes;
  void* const block =
      ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc();
  void* first = block;
  std::size_t room = mapped;
  std::align(kHugePageBytes, offset + bytes, first, room);
  ::madvise(block, mapped, MADV_HUGEPAGE);
  return {static_cast<char*>(first) + offset, Mapping{block, mapped}};
}

/// The blocks of 2^power bytes that a thread has let go of. Each step needs about the same ones as
/// the last, and malloc would hand their pages back to the system in between.
class SpareBlocks {
 public:
  void* take(unsigned power) {
    Stack& stack = stacks_[power];
    if (stack.size == 0) return ::operator new(std::size_t{1} << power, kCacheLine);
    void* block = stack.blocks[--stack.size];
    ASAN_UNPOISON_MEMORY_REGION(block, std::size_t{1} << power);
    return block;
  }

  void put(void* block, unsigned power) {
    Stack& stack = stacks_[power];
    if (!is_open_ || stack.size == std::min(kMostBlocks, kHugePageBytes >> power)) {
      ::operator delete(block, kCacheLine);
      return;
    }
    ASAN_POISON_MEMORY_REGION(block, std::size_t{1} << power);
    stack.blocks[stack.size++] = block;
  }

  void open() { is_open_ = true; }
  void close() {
    is_open_ = false;
    for (unsigned power = 0; power < stacks_.size(); ++power) {
      while (stacks_[power].size > 0) put(take(power), power);
    }
  }

 private:
  static constexpr std::size_t kMostBlocks = 32;
  struct Stack {
    std::array<void*, kMostBlocks> blocks{};
    std::size_t size = 0;
  };

  std::array<Stack, std::bit_width(kHugePageBytes)> stacks_{};
  bool is_open_ = false;
};

// It has no destructor, since a static array may be let go of after the thread's have run.
thread_local constinit SpareBlocks spare_blocks;

struct OpenWhileThreadRuns {
  OpenWhileThreadRuns() { spare_blocks.open(); }
  ~OpenWhileThreadRuns() { spare_blocks.close(); }
};

}  // namespace

std::shared_ptr<void> enlarge(const std::shared_ptr<void>& block, std::size_t bytes) {
  auto* const old = std::get_deleter<Mapping>(block);
  if (old == nullptr || !kMayRemap) return nullptr;
  const auto offset =
      static_cast<std::size_t>(static_cast<char*>(block.get()) - static_cast<char*>(old->first));
  const std::size_t mapped = in_huge_pages(offset + bytes);
  void* const moved = ::mremap(old->first, old->bytes, mapped, MREMAP_MAYMOVE);
  if (moved == MAP_FAILED) return nullptr;
  old->first = nullptr;
  return {static_cast<char*>(moved) + offset, Mapping{moved, mapped}};
}

std::shared_ptr<void> allocate_large(std::size_t bytes) {
  if (bytes >= kHugePageBytes) return allocate_huge_pages(bytes);
  thread_local const OpenWhileThreadRuns open;
  const auto power = static_cast<unsigned>(std::bit_width(bytes - 1));
  auto* block = static_cast<char*>(spare_blocks.take(power));
  ASAN_POISON_MEMORY_REGION(block + bytes, (std::size_t{1} << power) - bytes);
  return {block, [power](void* done) { spare_blocks.put(done, power); }};
}

}  // namespace whilst::detail
