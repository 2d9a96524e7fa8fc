#pragma once

#include <string>

#include "profile/export/viewer/viewer.hpp"

namespace pmukit::profile {

/// The profile as page/profile.js reads it, which describes the layout.
[[nodiscard]] std::string viewer_payload(const ViewerContent& content);

}  // namespace pmukit::profile
