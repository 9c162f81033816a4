#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "exporter/options/options.hpp"
#include "exporter/web/body.hpp"
#include "kubeapi/base/timer.hpp"

namespace exporter {

struct Page {
  unsigned status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  Body body;
};

/// Answers GET and HEAD, on the event loop. It never waits for a client, and makes a body's next
/// piece only when the last has been sent.
class HttpServer {
 public:
  static constexpr std::size_t max_header_bytes = std::size_t{32} * 1024;
  /// One more closes the connection that has been quiet longest, so idle clients cannot lock others out.
  static constexpr std::size_t max_connections = 256;
  /// For the TLS handshake, and for a request once its first byte has arrived.
  static constexpr std::chrono::seconds request_time_limit{10};
  static constexpr std::chrono::seconds response_time_limit{30};
  /// Between requests. Longer than any usual scrape interval.
  static constexpr std::chrono::seconds idle_time_limit{130};

  struct Request {
    /// The path with its query.
    std::string target;
    std::string authorization;
    /// The value of `addressee_header`.
    std::string addressee;
    /// With its port. Empty if the client sent none, which no browser does.
    std::string host;

    [[nodiscard]] std::string_view path() const {
      return std::string_view(target).substr(0, target.find('?'));
    }
  };
  /// A standby names in this header the leader that it means to reach.
  static constexpr const char* addressee_header = "Training-Job-Exporter-Leader";

  using Reply = std::function<void(Page)>;
  /// Calls `Reply` once, now or later.
  using Handler = std::function<void(const Request&, Reply)>;

  /// Throws `UsageError` if the certificate cannot be used, or the address that `flag` gave.
  HttpServer(kubeapi::Loop& loop, std::string_view flag, const WebOptions& options, Handler handler);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  [[nodiscard]] std::string url() const;
  /// The URL for other machines: with `own_ip` if the server listens on every interface. Empty if that is
  /// empty.
  [[nodiscard]] std::string url_from_outside(const std::string& own_ip) const;
  /// See `ServerCertificate::public_key_pin`. Empty without TLS.
  [[nodiscard]] std::string public_key_pin() const;

 private:
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace exporter
