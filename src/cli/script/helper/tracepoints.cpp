#include "cli/script/helper/tracepoints.hpp"

extern "C" {
#include <traceevent/event-parse.h>
}

#include <bit>

#include "base/text.hpp"

namespace pmukit::commands {
namespace {

/// A field may point to any offset and length of 16 bits, and libtraceevent doesn't check them all.
constexpr std::size_t kFurthestField = std::size_t{1} << 18;

}  // namespace

Tracepoints::Tracepoints(profile::SampleStream& stream) : stream_(stream), parser_(tep_alloc()) {
  tep_set_loglevel(TEP_LOG_NONE);
  tep_set_long_size(parser_, static_cast<int>(stream.recording().metadata().long_size));
  tep_set_file_bigendian(parser_,
                         std::endian::native == std::endian::big ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
  // For the "%ps" of formats.
  const auto name_function = [](void* context, unsigned long long* address, char** /*module*/) -> char* {
    auto& self = *static_cast<Tracepoints*>(context);
    const profile::Location& location = self.stream_.locate_code(*address);
    if (location.symbol == nullptr) return nullptr;
    *address -= location.address - location.symbol->start;
    return self.function_.assign(location.symbol->name).data();
  };
  tep_set_function_resolver(parser_, name_function, this);
}

Tracepoints::~Tracepoints() { tep_free(parser_); }

tep_event* Tracepoints::event_with_id(std::uint64_t id) {
  const auto [entry, is_new] = events_.try_emplace(id);
  const auto& formats = stream_.recording().metadata().tracepoints;
  if (const auto found = formats.find(id); is_new && found != formats.end()) {
    const perfdata::Tracepoint& tracepoint = found->second;
    tep_parse_event(parser_, tracepoint.format.data(), tracepoint.format.size(), tracepoint.system.c_str());
    entry->second = tep_find_event(parser_, static_cast<int>(id));
  }
  return entry->second;
}

std::string Tracepoints::text_of(const profile::Sample& sample) {
  tep_event* event = event_with_id(sample.event->attr.config);
  if (event == nullptr || sample.raw.size() >= kFurthestField) return "[the recording has no format for it]";
  padded_.resize(kFurthestField);
  sample.raw.copy(padded_.data(), sample.raw.size());
  tep_record record{};
  record.data = padded_.data();
  record.size = static_cast<int>(sample.raw.size());
  trace_seq text{};
  trace_seq_init(&text);
  // It finds the format by the id in the data. Where it can't follow that format, the fields are listed.
  if ((event->flags & TEP_EVENT_FL_FAILED) != 0 || tep_data_type(parser_, &record) != event->id) {
    tep_record_print_fields(&text, &record, event);
  } else {
    tep_print_event(parser_, &text, &record, "%s", TEP_PRINT_INFO);
  }
  std::string result(trim({text.buffer, text.len}));
  trace_seq_destroy(&text);
  std::fill_n(padded_.begin(), sample.raw.size(), '\0');
  return result;
}

}  // namespace pmukit::commands
