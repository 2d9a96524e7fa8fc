// The one way to write a file that the user named. A command that fails or is refused changes no file, and
// none replaces work that it didn't make.
//
//   OutputFile output = PMUKIT_TRY(OutputFile::claim(path, {.inputs = {table}}));  // Changes nothing.
//   write_all(output.fd(), ...);                                                   // Held in memory.
//   PMUKIT_TRY(output.commit());                                                   // The file changes here.
//   write_all(output.fd(), ...);                                                   // Goes straight to it.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace pmukit {

/// What is written, which decides what it may replace. Anything may replace an empty file.
enum class OutputKind : std::uint8_t {
  text,       // Replaces plain text, but not a table, a script or source code.
  report,     // Text, or gzip as pprof is. Replaces either.
  recording,  // A new file of mode 0600. The recording or text that was there is kept as FILE.old.
  catalog,    // Replaces a catalog.
  table,      // TOML, which people go on to edit. Replaces nothing.
};

enum class OutputMode : std::uint8_t {
  whole,     // Readers see the old file or the new one.
  streamed,  // Rewritten in place, so that `tail -f` follows it.
  append,    // Several commands may append to one file at once.
};

struct OutputOptions {
  OutputKind kind = OutputKind::text;
  OutputMode mode = OutputMode::whole;
  /// Files that must not be replaced, under any name. A word that names no file is passed over. Standard
  /// input is always protected.
  std::vector<std::string> inputs;
  /// The command that is to be run. Its program and arguments count as inputs.
  std::vector<std::string> command;
};

class OutputFile {
 public:
  /// Checks that `path` can and may be written, and keeps other pmukit processes from it while this object
  /// lives. "-" is standard output. A symbolic link is followed, and a replaced file keeps its owner and
  /// mode. A FIFO waits here for its reader, so claim before blocking any signal.
  static Result<OutputFile> claim(const std::string& path, OutputOptions options = {});

  /// The same number before and after `commit`. It is closed on exec.
  [[nodiscard]] int fd() const { return fd_.get(); }
  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// A pipe, a device, or a descriptor that we were given, such as /dev/stdout. It can't seek, and is written
  /// at once: `commit` has nothing to do.
  [[nodiscard]] bool is_stream() const { return !folder_; }
  /// Whether what is written to `descriptor`, such as a command's standard output, would mix with this.
  [[nodiscard]] bool shares(int descriptor) const;

  /// Puts what has been written so far in the file. Later calls do nothing. If another program has written
  /// the file since the claim, it is left alone, and the error says where ours is.
  Result<void> commit();
  /// Writes `bytes`, and commits.
  Result<void> commit(std::string_view bytes);

 private:
  OutputFile() = default;
  Result<void> claim_file(const std::string& target);
  Result<void> lock_name() const;
  [[nodiscard]] std::optional<struct stat> status_of(const std::string& leaf) const;
  Result<void> check_occupant(const std::string& leaf, const struct stat& status) const;
  Result<Fd> publish() const;
  Result<Fd> write_new(const std::string& leaf) const;
  Result<Fd> write_in_place() const;
  Result<Fd> rotate_recording() const;
  Result<Fd> replace_whole(const struct stat& old) const;

  std::string name_;
  OutputOptions options_;
  Fd fd_;
  Fd folder_;         // Holds the lock on the name.
  std::string leaf_;  // The name within the folder, after symbolic links.
  std::optional<struct stat> claimed_;
  bool committed_ = false;
};

}  // namespace pmukit
