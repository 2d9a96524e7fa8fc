#include "cli/record/helper/files.hpp"

#include <fcntl.h>
#include <unistd.h>
#ifdef PMUKIT_HAS_ZSTD
#include <zstd.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "base/format.hpp"

namespace pmukit::commands {

Result<void> set_compression([[maybe_unused]] perfdata::WriteOptions& options, int level) {
#ifdef PMUKIT_HAS_ZSTD
  const std::shared_ptr<ZSTD_CCtx> stream(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(stream.get(), ZSTD_c_compressionLevel, level);
  options.compression_level = static_cast<std::uint32_t>(level);
  options.compress = [stream](std::string_view input, std::string& output) {
    output.resize(ZSTD_compressBound(input.size()));
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    // With that much room, it can fail only for lack of memory.
    if (ZSTD_compressStream2(stream.get(), &out, &in, ZSTD_e_flush) != 0) throw std::bad_alloc();
    output.resize(out.pos);
  };
  return {};
#else
  return fail(ErrorKind::unsupported, format("a cross build can't compress, at level {} or any", level),
              "drop -z");
#endif
}

Result<std::string> rename_by_time(const std::string& path) {
  using Hundredths = std::chrono::duration<std::int64_t, std::centi>;
  std::array<char, PATH_MAX> real{};
  if (realpath(path.c_str(), real.data()) == nullptr) return fail_errno(errno, "rename", path);
  auto time = std::chrono::floor<Hundredths>(std::chrono::system_clock::now().time_since_epoch()).count();
  for (;; ++time) {
    const std::time_t seconds = time / 100;
    std::tm local{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
    const std::string name = format("{}.{}{:02}", path, date.data(), time % 100);
    if (exists(name)) continue;
    if (std::rename(real.data(), name.c_str()) != 0) return fail_errno(errno, "rename", path);
    return name;
  }
}

Result<void> keep_binaries(const record::CacheUpdate& update, std::chrono::nanoseconds recorded) {
  // A copy takes about a nanosecond a byte: this is a few milliseconds, and 2% of the recording's time.
  constexpr std::uint64_t kBytesAtOnce = std::uint64_t{4} << 20;
  if (update.bytes() <= kBytesAtOnce + static_cast<std::uint64_t>(recorded.count()) / 50)
    return update.apply();
  const int child = fork();
  if (child < 0) return update.apply();
  if (child > 0) return {};
  // Whoever reads our output waits until every copy of it is closed.
  setsid();
  std::vector<int> needed = update.descriptors();
  std::erase(needed, -1);
  std::ranges::sort(needed);
  unsigned first = 0;
  for (const int descriptor : needed) {
    for (; first < static_cast<unsigned>(descriptor); ++first) close(static_cast<int>(first));
    ++first;
  }
  closefrom(static_cast<int>(first));
  _exit(update.apply() ? 0 : 1);
}

}  // namespace pmukit::commands
