#pragma once

#include <cstddef>
#include <list>
#include <string>

#include "exporter/web/http_server.hpp"
#include "kubeapi/calls/lease_driver.hpp"
#include "kubeapi/http/client.hpp"

namespace exporter {

/// Gives a person the leader's page, whichever replica they reach.
///
/// The leader notes its URL and the hash of its key on the Lease. A standby asks it there, with a token of
/// its own that opens nothing else, and never with the reader's.
class Standby {
 public:
  static constexpr std::size_t max_pending = 16;

  struct Settings {
    /// Of the Lease, as `namespace/name`.
    std::string place;
    /// Empty to send no token.
    std::string token_file;
    /// The port that a port-forward to the leader would use.
    std::uint16_t status_port = 0;
  };

  /// Throws `kubeapi::ConfigError` if the token cannot be read.
  Standby(kubeapi::Loop& loop, const kubeapi::LeaseDriver& lease, Settings settings);

  /// The note for the Lease, by which the others reach `server`.
  [[nodiscard]] static std::string note_for(const HttpServer& server, const std::string& pod_ip);

  /// Answers a request for a page, and returns true, unless it is for this replica to answer as the leader.
  [[nodiscard]] bool intercept(const HttpServer::Request& request, const HttpServer::Reply& reply);

 private:
  void ask_leader(const HttpServer::Request& asked, const HttpServer::Reply& reply);
  [[nodiscard]] Page excuse(const HttpServer::Request& request, const std::string& reason) const;

  const kubeapi::LeaseDriver& lease_;
  Settings settings_;
  kubeapi::Client client_;
  std::list<kubeapi::Call> pending_;
};

}  // namespace exporter
