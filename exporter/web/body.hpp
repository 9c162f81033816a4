#pragma once

#include <functional>
#include <string>

namespace exporter {

/// Returns the next piece of a body each time it is called, and an empty one at the end.
using Body = std::function<std::string()>;

[[nodiscard]] Body whole(std::string text);

/// Compresses a piece at a time.
[[nodiscard]] Body gzip(Body plain);

}  // namespace exporter
