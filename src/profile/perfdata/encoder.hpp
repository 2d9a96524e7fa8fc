// Makes the records and header sections that the kernel doesn't write.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "profile/perfdata/records.hpp"

namespace pmukit::perfdata {

/// Appends a header and `body`.
void put_record(std::string& out, std::uint32_t type, std::uint16_t misc, std::string_view body);

/// Makes records as the kernel would for one event. Time 0, the default, is before everything else.
class Encoder {
 public:
  explicit Encoder(const EventType& event)
      : sample_type_(event.attr.sample_id_all != 0 ? event.attr.sample_type : 0),
        id_(event.ids.empty() ? 0 : event.ids[0]) {}

  void map(const MapRecord& map, std::uint64_t time = 0);
  void comm(const CommRecord& comm, std::uint64_t time = 0, bool exec = false);
  void fork(const ForkRecord& fork, std::uint64_t time = 0);
  void kernel_symbol(const KernelSymbolRecord& symbol);
  /// For an event whose samples have no fields but those from the identifier to the period, and a chain.
  void sample(const Sample& sample, std::uint16_t misc, std::span<const std::uint64_t> chain);
  /// Tells of work that was not sampled.
  void gap(std::string_view text);
  /// Records of any kind that a ring had no room for.
  void lost(std::uint64_t count);
  /// The event's own total of records that were lost.
  void lost_samples(std::uint64_t count);

  /// What has been made since the last call.
  std::string take() { return std::exchange(out_, {}); }

 private:
  void finish(std::uint32_t type, std::uint16_t misc, std::string body, std::uint64_t time);

  std::uint64_t sample_type_;
  std::uint64_t id_;
  std::string out_;
};

/// One entry of Feature::build_ids.
void put_build_id(std::string& out, std::string_view path, std::string_view id, bool of_kernel);
[[nodiscard]] std::string text_feature(std::string_view text);
[[nodiscard]] std::string command_line_feature(std::span<const std::string> words);
[[nodiscard]] std::string event_names_feature(std::span<const EventType> events);

}  // namespace pmukit::perfdata
