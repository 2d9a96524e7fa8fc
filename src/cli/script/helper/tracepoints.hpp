// A tracepoint's fields as text, by the format that the recording holds. libtraceevent does the work.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "profile/stream/sample_stream.hpp"

struct tep_handle;
struct tep_event;

namespace pmukit::commands {

class Tracepoints {
 public:
  explicit Tracepoints(profile::SampleStream& stream);
  Tracepoints(const Tracepoints&) = delete;
  Tracepoints& operator=(const Tracepoints&) = delete;
  ~Tracepoints();

  /// Of the stream's last sample.
  std::string text_of(const profile::Sample& sample);

 private:
  /// Null if its format is missing or malformed.
  tep_event* event_with_id(std::uint64_t id);

  profile::SampleStream& stream_;
  tep_handle* parser_;
  std::map<std::uint64_t, tep_event*> events_;
  std::string padded_;
  std::string function_;
};

}  // namespace pmukit::commands
