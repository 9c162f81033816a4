#include "kubeapi/watch/decoder.hpp"

#include <algorithm>
#include <cstring>

#include "json/scan.hpp"
#include "json/writer.hpp"

namespace kubeapi {
namespace {

using json::Node;
using Type = Event::Type;

bool has_identity(Node object, bool namespaced) {
  if (!object.is_object() || !object["metadata"].is_object()) return false;
  const auto metadata = object["metadata"];
  const auto filled = [&](std::string_view key) {
    return metadata[key].is_text() && !metadata[key].text().empty();
  };
  return filled("uid") && (!namespaced || filled("namespace")) &&
         (!metadata["name"] || metadata["name"].is_text());
}

Type type_named(std::string_view name) {
  if (name == "ADDED") return Type::added;
  if (name == "MODIFIED") return Type::modified;
  if (name == "DELETED") return Type::deleted;
  if (name == "BOOKMARK") return Type::bookmark;
  return name == "ERROR" ? Type::error : Type::unreadable;
}

Item identified(Node object, std::string defect, bool namespaced) {
  if (has_identity(object, namespaced)) return {object, std::move(defect)};
  return {{}, defect.empty() ? "it has no uid or no namespace" : std::move(defect)};
}

Event make_event(Type type, Node object, std::string defect, bool namespaced) {
  if (type == Type::error) {
    const auto code = static_cast<int>(std::clamp<std::int64_t>(object["code"].integer(), 400, 599));
    return {type, {{}, std::string(object["message"].text().substr(0, 500))}, {}, code};
  }
  const auto version = object["metadata"]["resourceVersion"].text();
  if (type == Type::unreadable || !is_resource_version(version)) {
    return {Type::unreadable,
            {{}, defect.empty() ? "it has no known type or no resourceVersion" : defect},
            {},
            0};
  }
  if (type == Type::bookmark) return {type, {}, version, 0};
  auto item = identified(object, std::move(defect), namespaced);
  return {item.object ? type : Type::unreadable, std::move(item), version, 0};
}

}  // namespace

bool is_resource_version(std::string_view text) {
  return !text.empty() && text[0] != '0' && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Half of an object is its managedFields, which are stepped over instead of parsed.
Node Decoder::parse(std::string_view text, bool truncated) {
  if (truncated) throw json::Error("it is larger than 16 MiB");
  // Inside a string these quotes would be escaped, so this can only match a key.
  constexpr std::string_view key = R"("managedFields":[)";
  const auto* found = static_cast<const char*>(::memmem(text.data(), text.size(), key.data(), key.size()));
  if (found == nullptr) return parser_.parse(text);
  const auto start = static_cast<std::size_t>(found - text.data()) + key.size() - 1;
  const auto end = start + json::first_value(text.substr(start)).size();
  return parser_.parse_joined({text.substr(0, start), "[]", text.substr(end)});
}

Node Decoder::salvage(std::string_view object) {
  const auto metadata = json::find_member(object, "metadata");
  json::Object kept;
  for (const auto* key : {"uid", "namespace", "name", "resourceVersion", "creationTimestamp"}) {
    if (const auto value = json::find_member(metadata, key); value.starts_with('"')) kept.raw(key, value);
  }
  try {
    return parser_.parse(json::Object().object("metadata", kept).str());
  } catch (const json::Error&) {
    return {};
  }
}

Item Decoder::item(std::string_view text, bool truncated, bool namespaced) {
  try {
    return identified(parse(text, truncated), {}, namespaced);
  } catch (const json::Error& error) {
    return identified(salvage(text), error.what(), namespaced);
  }
}

Event Decoder::event(std::string_view text, bool truncated, bool namespaced) {
  try {
    const auto root = parse(text, truncated);
    return make_event(type_named(root["type"].text()), root["object"], {}, namespaced);
  } catch (const json::Error& error) {
    const auto quoted = json::find_member(text, "type");
    const auto type = quoted.size() < 2 ? Type::unreadable : type_named(quoted.substr(1, quoted.size() - 2));
    return make_event(type, salvage(json::find_member(text, "object")), error.what(), namespaced);
  }
}

}  // namespace kubeapi
