#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kubeapi/http/client.hpp"

namespace kubeapi {

/// One binary value in one ConfigMap, replaced by compare-and-swap. Whatever else others put into
/// the ConfigMap is kept. One call is out at a time.
class ConfigMapValue {
 public:
  struct Reply {
    Response response;
    std::string uid{};
    std::string resource_version{};
    /// Of a read. Nothing if the ConfigMap has no such value.
    std::optional<std::string> value{};
    /// Of a read: the ConfigMap holds no data at all, and has never been written from here.
    bool blank = false;
  };
  using Done = std::function<void(Reply)>;

  /// `owner` becomes the label `app.kubernetes.io/managed-by`.
  ConfigMapValue(Client& client, const std::string& map_namespace, std::string name, std::string key,
                 std::string owner);

  void read(Done done);
  /// Answers 409 if the ConfigMap exists.
  void create(const std::string& value, Done done);
  /// Answers 409 unless the ConfigMap still has this UID and version.
  void update(const std::string& value, const std::string& uid, const std::string& resource_version,
              Done done);
  /// How much of what others have put into the ConfigMap each update writes again.
  [[nodiscard]] std::size_t foreign_bytes() const;
  void cancel() { call_.reset(); }

 private:
  /// What others have added, as JSON by field, from the last read. If they change it, the next update
  /// conflicts.
  struct Foreign {
    std::map<std::string, std::string> metadata;
    std::map<std::string, std::string> labels;
    std::map<std::string, std::string> binary_data;
    std::string data = "null";
  };

  [[nodiscard]] Request write_request(const std::string& value, const std::string& uid,
                                      const std::string& resource_version) const;
  void create_blank(Response forbidden, Done done);
  Reply interpret(Response response, bool whole);

  Client& client_;
  std::string collection_;
  std::string name_;
  std::string key_;
  std::string owner_;
  Foreign foreign_;
  Call call_;
};

}  // namespace kubeapi
