#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "json/parser.hpp"

namespace kubeapi {

/// A list item, or the object of a watch event. Valid until its decoder is used again.
struct Item {
  /// Has a UID, and a namespace if its kind does. Empty if not even those could be found.
  json::Node object;
  /// If not empty, why only the metadata of `object` could be read, or nothing at all.
  std::string defect;
};

struct Event {
  enum class Type : std::uint8_t { added, modified, deleted, bookmark, error, unreadable };

  Type type = Type::unreadable;
  Item item;
  std::string_view resource_version;
  /// Of an error: the HTTP status that it stands for. Its message is `item.defect`.
  int code = 0;
};

/// Whether a watch can start from `text`. Anything else would be answered with an error for ever.
[[nodiscard]] bool is_resource_version(std::string_view text);

/// Parses what the framers cut out. It never throws, and saves the identity of an object that is too
/// large, too deep or malformed, so that the object is not taken for a missing one.
class Decoder {
 public:
  Item item(std::string_view text, bool truncated, bool namespaced = true);
  Event event(std::string_view text, bool truncated, bool namespaced = true);

 private:
  json::Node parse(std::string_view text, bool truncated);
  json::Node salvage(std::string_view object);

  json::Parser parser_;
};

}  // namespace kubeapi
