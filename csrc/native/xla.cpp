// One handler serves every kernel. It runs the program that src/strew/_interop/jax/ffi.py has
// recorded, and never touches Python.
#include "xla.h"

#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "arrays.h"
#include "buffer_pool.h"

namespace strew {
namespace {

// The leading fields of the records in version 0 of XLA's foreign function interface. Its minor
// versions only append to them, so building needs no header of JAX's.
namespace xla {

struct Record {
  size_t size;
  void* extension;
};
struct Version {
  Record record;
  int major, minor;
};
struct ErrorRequest {
  Record record;
  const char* message;
  int code;
};
struct Api {
  Record record;
  Version version;
  const void* internal;
  void* (*create_error)(ErrorRequest*);
};
struct Buffer {
  Record record;
  int dtype;
  void* data;
};
struct Buffers {
  Record record;
  int64_t count;
  const int* kinds;
  Buffer** items;
};
struct Attributes {  // In the order of their names.
  Record record;
  int64_t count;
  const int* kinds;
  const void* names;
  const void** items;
};
struct Text {
  const char* letters;
  size_t length;
};
struct Words {
  int dtype;
  size_t count;
  const int64_t* items;
};
struct Frame {
  Record record;
  const Api* api;
  void* context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};
struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};
struct MetadataQuery {
  size_t size;
  int kind;
  void* next;
  Metadata* metadata;
};
constexpr int kMetadataQuery = 1, kInvalidArgument = 3;

}  // namespace xla

// What a word of a kernel's arguments stands for.
enum class Source : int64_t { kNumber, kOperand, kResult, kScratch };

struct Scratch : std::vector<buffer_pool::Buffer> {
  ~Scratch() {
    for (const buffer_pool::Buffer& buffer : *this) buffer_pool::give_back(buffer);
  }
};

// XLA takes large results fresh from the C library, and small pages would make the faults cost more
// than the kernel.
void prefer_huge_pages([[maybe_unused]] const xla::Buffer& result, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 2 << 20;
  const uintptr_t start = reinterpret_cast<uintptr_t>(result.data);
  const uintptr_t first = (start + kPage - 1) & -kPage, last = (start + bytes) & -kPage;
  if (last > first + kPage) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
}

// The program has the bytes that it touches, the sizes of the results that it writes, those of its
// scratch arrays, and its calls. Each list begins with its length. A call lists a source and a
// number for each of its words.
Status run(const int64_t* next, const xla::Frame& frame) {
  const uint64_t bytes = uint64_t(*next++);
  for (int64_t n = 0, count = *next++; n < count; ++n)
    prefer_huge_pages(*frame.results.items[n], size_t(*next++));
  Scratch scratch;
  for (int64_t left = *next++; left > 0; --left, ++next) {
    const buffer_pool::Buffer buffer = buffer_pool::take(size_t(*next) + kCacheLine);
    if (!buffer.data) return {Problem::kNoMemory, 0, *next};
    scratch.push_back(buffer);
  }
  std::vector<int64_t> words;
  for (int64_t calls = *next++; calls > 0; --calls) {
    words.resize(size_t(*next++));
    for (int64_t& word : words) {
      const Source source = Source(*next++);
      word = *next++;
      if (source == Source::kNumber) continue;
      const xla::Buffers& own = source == Source::kOperand ? frame.operands : frame.results;
      const void* address =
          source == Source::kScratch ? scratch[size_t(word)].data : own.items[word]->data;
      // An empty array may have no address, which a kernel would take for no array.
      word = int64_t(reinterpret_cast<uintptr_t>(address ? address : &frame));
    }
    if (const Status status = run_without_python(words.data(), bytes); status.failed())
      return status;
  }
  return {};
}

// src/strew/_interop/jax/messages.py describes the lines.
std::string word(const Status& status, const xla::Text& messages) {
  std::istringstream lines(std::string(messages.letters, messages.length));
  int64_t problem, period, residue, sign;
  size_t rank;
  while (lines >> problem >> period >> residue >> sign >> rank) {
    std::vector<int64_t> shape(rank);
    for (int64_t& size : shape) lines >> size;
    std::string text, index;
    std::getline(lines >> std::ws, text);
    const bool has_sign = sign == 0 || (sign < 0) == (status.value < 0);
    if (Problem(problem) != status.problem || status.position % period != residue || !has_sign)
      continue;
    for (int64_t rest = status.position; rank-- > 0; rest /= max<int64_t>(shape[rank], 1)) {
      index = (rank ? ", " : "[") + std::to_string(rest % max<int64_t>(shape[rank], 1)) +
              (index.empty() ? "]" : index);
    }
    const auto fill = [&](const std::string& name, const std::string& value) {
      if (const size_t at = text.find(name); at != text.npos) text.replace(at, name.size(), value);
    };
    char real[32];
    const double number = bit_cast<double>(status.value);
    std::snprintf(real, sizeof real, number == __builtin_floor(number) ? "%.17g" : "%.8g", number);
    fill("{index}", index);
    fill("{position}", std::to_string(status.position));
    fill("{value}", std::to_string(status.value));
    fill("{unsigned}", std::to_string(uint64_t(status.value)));
    fill("{real}", real);
    return text;
  }
  return "strew: a kernel has met problem " + std::to_string(int64_t(status.problem)) + ".";
}

void* handle(xla::Frame* frame) noexcept {
  const auto* const query = static_cast<xla::MetadataQuery*>(frame->record.extension);
  if (query && query->kind == xla::kMetadataQuery) {
    // XLA refuses the handler if its own major version is not 0.
    query->metadata->version = {{sizeof(xla::Version), nullptr}, 0, frame->api->version.minor};
    query->metadata->traits = 0;
    return nullptr;
  }
  const void* const* const attributes = frame->attributes.items;
  const Status status = run(static_cast<const xla::Words*>(attributes[1])->items, *frame);
  if (!status.failed()) return nullptr;
  const std::string text = word(status, *static_cast<const xla::Text*>(attributes[0]));
  xla::ErrorRequest request = {{sizeof request, nullptr}, text.c_str(), xla::kInvalidArgument};
  return frame->api->create_error(&request);
}

}  // namespace

void add_xla_handler(nanobind::module_& module) {
  module.attr("xla_handler") =
      nanobind::steal(PyCapsule_New(reinterpret_cast<void*>(handle), nullptr, nullptr));
}

}  // namespace strew
