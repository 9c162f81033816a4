#pragma once

#include <string>
#include <vector>

#include "exporter/gather/note.hpp"

namespace exporter {

/// The texts of the notes that are about one of `subjects`.
[[nodiscard]] std::vector<std::string> notes_about(const std::vector<Note>& notes,
                                                   std::initializer_list<About> subjects);

/// Prints JSON as it is, or as YAML if that is the `output`.
void print_structured(const std::string& json_text, const std::string& output);

/// Makes sure that standard output has been written, and prints the notes on standard error.
void finish_output(const std::vector<std::string>& notes);

}  // namespace exporter
