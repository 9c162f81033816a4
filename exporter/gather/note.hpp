#pragma once

#include <cstdint>
#include <string>

namespace exporter {

enum class About : std::uint8_t {
  /// The input as a whole.
  input,
  /// Live jobs or their pods are left out.
  jobs,
  /// All that the reader was refused, in one note.
  rights,
  history,
  ledger,
};

/// A remark on standard error. Each command shows those that are about what it prints.
struct Note {
  About about;
  std::string text;
};

}  // namespace exporter
