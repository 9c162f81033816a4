#pragma once

#include <stdexcept>

namespace metrics {

/// States what only a fault in this program can break. It is checked in every build, because stopping before
/// the next commit loses nothing, and a wrong total stays in the ledger.
inline void invariant(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace metrics
