#include "kubeapi/calls/config_map.hpp"

#include <fmt/core.h>

#include "json/parser.hpp"
#include "json/writer.hpp"
#include "kubeapi/base/base64.hpp"

namespace kubeapi {
namespace {

constexpr std::string_view owner_label = "app.kubernetes.io/managed-by";

json::Object object_of(const std::map<std::string, std::string>& members) {
  json::Object object;
  for (const auto& [key, value] : members) object.raw(key, value);
  return object;
}

}  // namespace

ConfigMapValue::ConfigMapValue(Client& client, const std::string& map_namespace, std::string name,
                               std::string key, std::string owner)
    : client_(client),
      collection_(fmt::format("/api/v1/namespaces/{}/configmaps", map_namespace)),
      name_(std::move(name)),
      key_(std::move(key)),
      owner_(std::move(owner)) {}

void ConfigMapValue::read(Done done) {
  call_ = client_.send(
      {.path = collection_ + '/' + name_},
      {[this, done = std::move(done)](Response response) { done(interpret(std::move(response), true)); }});
}

void ConfigMapValue::create(const std::string& value, Done done) {
  foreign_ = {};
  auto request = write_request(value, {}, {});
  request.method = "POST";
  request.path = collection_;
  call_ = client_.send(std::move(request), {[this, done = std::move(done)](Response response) {
                         if (response.status == 403) return create_blank(std::move(response), done);
                         done(interpret(std::move(response), false));
                       }});
}

/// RBAC cannot limit a POST to one name, but it can a server-side apply. An apply is no compare-and-swap,
/// so this one sets no field: it makes sure that the ConfigMap exists, and the caller then reads it.
void ConfigMapValue::create_blank(Response forbidden, Done done) {
  Request request{.method = "PATCH",
                  .path = fmt::format("{}/{}?fieldManager={}", collection_, name_, owner_)};
  request.content_type = "application/apply-patch+yaml";
  request.body = json::Object()
                     .text("apiVersion", "v1")
                     .text("kind", "ConfigMap")
                     .object("metadata", json::Object().text("name", name_))
                     .str();
  auto on_done = [forbidden = std::move(forbidden), done = std::move(done)](const Response& response) {
    if (response.ok()) return done({Response{.status = 409}});
    // A request that RBAC let through has the real reason, such as a quota.
    const bool may_not_patch = response.error.find("cannot patch resource") != std::string::npos;
    done({may_not_patch ? forbidden : response});
  };
  call_ = client_.send(std::move(request), {std::move(on_done)});
}

void ConfigMapValue::update(const std::string& value, const std::string& uid,
                            const std::string& resource_version, Done done) {
  call_ = client_.send(
      write_request(value, uid, resource_version),
      {[this, done = std::move(done)](Response response) { done(interpret(std::move(response), false)); }});
}

std::size_t ConfigMapValue::foreign_bytes() const {
  return foreign_.data.size() + object_of(foreign_.metadata).str().size() +
         object_of(foreign_.binary_data).str().size() / 4 * 3;
}

Request ConfigMapValue::write_request(const std::string& value, const std::string& uid,
                                      const std::string& resource_version) const {
  auto labels = foreign_.labels;
  labels.try_emplace(std::string(owner_label), json::quote(owner_));
  auto metadata = object_of(foreign_.metadata).text("name", name_).object("labels", object_of(labels));
  if (!uid.empty()) metadata.text("uid", uid).text("resourceVersion", resource_version);

  Request request{.method = "PUT", .path = collection_ + '/' + name_};
  request.body =
      json::Object()
          .text("apiVersion", "v1")
          .text("kind", "ConfigMap")
          .object("metadata", metadata)
          .raw("data", foreign_.data)
          .object("binaryData", object_of(foreign_.binary_data).raw(key_, '"' + to_base64(value) + '"'))
          .str();
  // Spares the server echoing the whole value.
  request.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
  return request;
}

ConfigMapValue::Reply ConfigMapValue::interpret(Response response, bool whole) {
  if (!response.ok()) return {std::move(response)};
  try {
    json::Parser parser;
    const auto root = parser.parse(response.body);
    const auto metadata = root["metadata"];
    Reply reply{{.status = response.status}, metadata["uid"].string(), metadata["resourceVersion"].string()};
    // An update without a version would overwrite whatever is there.
    if (reply.uid.empty() || reply.resource_version.empty()) {
      throw json::Error("it has no uid or no resourceVersion");
    }
    if (!whole) return reply;

    foreign_ = {};
    foreign_.data = root["data"].dump();
    for (const auto* field : {"annotations", "finalizers", "ownerReferences"}) {
      if (metadata[field]) foreign_.metadata[field] = metadata[field].dump();
    }
    for (const auto label : metadata["labels"].members()) {
      foreign_.labels[std::string(label.name())] = label.dump();
    }
    for (const auto entry : root["binaryData"].members()) {
      if (entry.name() == key_) {
        reply.value = from_base64(entry.text()).value_or("");
      } else {
        foreign_.binary_data[std::string(entry.name())] = entry.dump();
      }
    }
    reply.blank = root["data"].members().empty() && root["binaryData"].members().empty() &&
                  metadata["labels"][owner_label].text() != owner_;
    return reply;
  } catch (const json::Error& error) {
    return {{.error = fmt::format("the answer is not a ConfigMap: {}", error.what())}};
  }
}

}  // namespace kubeapi
