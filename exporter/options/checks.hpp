#pragma once

#include "exporter/options/options.hpp"

/// Checks of what was typed, as a flag or in a query. They throw `UsageError`.
namespace exporter::flags {

[[noreturn]] void reject(std::string_view flag, std::string_view value, std::string_view expected);
/// Whether `text` is letters and digits, with this punctuation between them.
[[nodiscard]] bool is_made_of(std::string_view text, std::string_view punctuation, std::size_t longest);
void check_name(std::string_view flag, const std::string& name, bool is_namespace);
/// The distinct entries of comma-separated lists, in order.
[[nodiscard]] std::vector<std::string> entries(const std::vector<std::string>& lists);
/// The states of `JobFilter` in a comma-separated list, in any letter case.
[[nodiscard]] std::vector<std::string> states_in(std::string_view flag, const std::string& list);
/// Such as 1m30s. Nothing for other text, and for more than a century.
[[nodiscard]] std::optional<metrics::Duration> parse_duration(std::string_view text);

}  // namespace exporter::flags
