#pragma once

#include <functional>
#include <memory>

#include "exporter/client/cluster.hpp"

namespace exporter {

/// Reads from the cluster for code that is written as if it blocked, so that the commands and the server
/// share it.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// A command's reader, which has a connection and an event loop of its own. Throws `kubeapi::ConfigError`.
  [[nodiscard]] static std::unique_ptr<Reader> connect(const Options& options);

  virtual Cluster& cluster() = 0;
  /// Lets the event loop run until `is_done`. A handler that may have made it so must call `wake`.
  virtual void wait_until(const std::function<bool()>& is_done) = 0;
  virtual void wake() = 0;
  /// Long work calls this now and then, and must expect the server's state to have changed afterwards.
  virtual void pause() {}

  kubeapi::Response get(std::string path);
  kubeapi::ConfigMapValue::Reply read_value(const std::string& where, const std::string& name,
                                            std::string_view key);
};

}  // namespace exporter
