// GNU build ids, as raw bytes. Empty means that there is none.
#pragma once

#include <string>
#include <string_view>

namespace pmukit::perfdata {

/// From a run of ELF notes, such as /sys/kernel/notes.
[[nodiscard]] std::string build_id_in_notes(std::string_view notes);
/// From the program headers of an ELF image of this machine's byte order.
[[nodiscard]] std::string build_id_in_image(std::string_view image);

/// Whether two ids agree as far as perf.data holds them: it cuts long ones, and old versions pad short ones.
[[nodiscard]] bool same_build_id(std::string_view a, std::string_view b);
[[nodiscard]] std::string build_id_text(std::string_view id);

}  // namespace pmukit::perfdata
