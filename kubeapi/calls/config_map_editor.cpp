#include "kubeapi/calls/config_map_editor.hpp"

#include <stdexcept>
#include <utility>

namespace kubeapi {

void ConfigMapEditor::edit(ConfigMapValue& value, Change change, Done done) {
  value_ = &value;
  change_ = std::move(change);
  done_ = std::move(done);
  // Where only its name may be created, the first try just makes an empty ConfigMap.
  attempt(3);
}

void ConfigMapEditor::attempt(int tries_left) {
  value_->read([this, tries_left](const ConfigMapValue::Reply& read) { write(read, tries_left); });
}

void ConfigMapEditor::write(const ConfigMapValue::Reply& read, int tries_left) {
  const bool missing = read.response.status == 404;
  if (!read.response.ok() && !missing) return std::exchange(done_, {})(read.response);
  std::string changed;
  try {
    changed = change_(read.value);
  } catch (const std::runtime_error& error) {
    return std::exchange(done_, {})({.status = 422, .error = error.what()});
  }
  if (changed == read.value) return std::exchange(done_, {})(read.response);
  const auto written = [this, tries_left](const ConfigMapValue::Reply& reply) {
    if (reply.response.status == 409 && tries_left > 1) return attempt(tries_left - 1);
    std::exchange(done_, {})(reply.response);
  };
  missing ? value_->create(changed, written)
          : value_->update(changed, read.uid, read.resource_version, written);
}

}  // namespace kubeapi
