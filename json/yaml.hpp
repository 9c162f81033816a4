#pragma once

#include <string>

#include "json/documents.hpp"

namespace json {

/// Reads each YAML document in UTF-8 `text` as JSON, with aliases and merge keys resolved.
void read_yaml(const std::string& text, const DocumentHandler& handle);

}  // namespace json
