#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kubeapi/calls/config_map.hpp"

namespace kubeapi {

/// Reads one value of a ConfigMap, changes it and writes it back, unless somebody else has written meanwhile.
class ConfigMapEditor {
 public:
  /// Gets the value, or nothing if there is none. What it throws as `std::runtime_error` fails the edit.
  using Change = std::function<std::string(const std::optional<std::string>&)>;
  using Done = std::function<void(const Response&)>;

  /// One edit is under way at a time. `done` may start the next, but not destroy the editor.
  void edit(ConfigMapValue& value, Change change, Done done);

 private:
  void attempt(int tries_left);
  void write(const ConfigMapValue::Reply& read, int tries_left);

  ConfigMapValue* value_ = nullptr;
  Change change_;
  Done done_;
};

}  // namespace kubeapi
