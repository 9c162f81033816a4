#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kubeapi {

struct Url {
  std::string scheme;
  /// In brackets if it is an IPv6 address.
  std::string host;
  /// Empty for the scheme's default.
  std::string port;
  /// Without a closing slash.
  std::string path;

  [[nodiscard]] static std::optional<Url> parse(const std::string& text);
  [[nodiscard]] std::string authority() const { return port.empty() ? host : host + ':' + port; }
  [[nodiscard]] std::string str() const { return scheme + "://" + authority() + path; }
  [[nodiscard]] bool is_loopback() const;
};

/// Escapes `text` for a URL's query.
[[nodiscard]] std::string url_encode(std::string_view text);

/// The reverse, for a key or a value of a query, in which a plus is a blank.
[[nodiscard]] std::string url_decode(std::string text);

}  // namespace kubeapi
