#include "kubeapi/http/transfer.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "kubeapi/base/base64.hpp"
#include "kubeapi/base/url.hpp"

namespace kubeapi {
namespace {

/// For an answer that is not streamed. The largest is a ConfigMap, at under 3 MiB.
constexpr std::size_t max_body = std::size_t{16} << 20U;
constexpr curl_off_t max_retry_after_seconds = 60;

std::optional<std::chrono::sys_seconds> date_of(CURL* easy) {
  // Beyond the year 2200, nanoseconds would soon overflow.
  constexpr std::time_t latest = 7'258'118'400;
  curl_header* header = nullptr;
  if (curl_easy_header(easy, "Date", 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return std::nullopt;
  const auto seconds = curl_getdate(header->value, nullptr);
  if (seconds <= 0 || seconds > latest) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(seconds));
}

/// With another TLS library, libcurl's context is no `SSL_CTX`.
bool uses_openssl() {
  const char* library = curl_version_info(CURLVERSION_NOW)->ssl_version;
  return library != nullptr && std::string_view(library).starts_with("OpenSSL/3");
}

/// Most connections are idle most of the time, and each would otherwise keep 34 KiB of TLS buffers.
CURLcode release_idle_buffers(CURL* /*easy*/, void* context, void* /*unused*/) {
  SSL_CTX_set_mode(static_cast<SSL_CTX*>(context), SSL_MODE_RELEASE_BUFFERS);
  return CURLE_OK;
}

}  // namespace

Transfer::Transfer(CURLM* multi, ReadyList& ready, Request request, Handlers handlers)
    : multi_(multi), ready_(ready), request_(std::move(request)), handlers_(std::move(handlers)) {}

Transfer::~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

Transfer* Transfer::of(CURL* easy) {
  void* self = nullptr;
  curl_easy_getinfo(easy, CURLINFO_PRIVATE, &self);
  return static_cast<Transfer*>(self);
}

bool Transfer::coalesces(CURL* easy) {
  const auto* transfer = of(easy);
  return transfer != nullptr && transfer->request_.coalesce;
}

void Transfer::start(const Config& config, std::shared_ptr<const Secrets> secrets,
                     const std::string& user_agent, bool fresh_connection) {
  secrets_ = std::move(secrets);
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_PREREQFUNCTION, on_connected);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise, ending a request waits for its DNS lookup, on the event loop.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_USERAGENT, user_agent.c_str());
  // Over HTTP/2, a retry would join the very connection that has gone dead.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, 30L);
  set(CURLOPT_TCP_KEEPINTVL, 10L);
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_TIMEOUT, static_cast<long>(request_.timeout.count()));
  set(CURLOPT_FRESH_CONNECT, fresh_connection ? 1L : 0L);
  if (request_.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
  }
  set_route(config);
  set_tls(config);
  set_headers(config);
  curl_multi_add_handle(multi_, easy_.get());
}

void Transfer::set_route(const Config& config) {
  auto url = Url::parse(request_.server.empty() ? config.server : request_.server).value_or(Url{});
  // Go lets a SOCKS proxy resolve the name, which libcurl calls socks5h.
  auto proxy = config.proxy;
  if (proxy.starts_with("socks5:")) proxy.insert(6, "h");
  // Setting both keeps libcurl from reading the environment by its own rules.
  set(CURLOPT_PROXY, proxy.c_str());
  set(CURLOPT_NOPROXY, "");
  // libcurl verifies the name in the URL, so that name goes there, and the real host is where it connects to.
  if (!config.tls_server_name.empty() && url.scheme == "https") {
    connect_to_.reset(curl_slist_append(nullptr, fmt::format("::{}:", url.host).c_str()));
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    add_header("Host: " + url.authority());
    const bool ipv6 = config.tls_server_name.find(':') != std::string::npos;
    url.host = ipv6 ? '[' + config.tls_server_name + ']' : config.tls_server_name;
  }
  set(CURLOPT_URL, (url.str() + request_.path).c_str());
}

void Transfer::set_tls(const Config& config) {
  set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  if (uses_openssl()) set(CURLOPT_SSL_CTX_FUNCTION, release_idle_buffers);
  if (!config.system_authorities.empty()) {
    set(CURLOPT_CAINFO, config.system_authorities.c_str());
    set(CURLOPT_PROXY_CAINFO, config.system_authorities.c_str());
    // With a folder of certificates as well, libcurl would parse the whole file again for each connection.
    set(CURLOPT_CAPATH, nullptr);
    set(CURLOPT_CA_CACHE_TIMEOUT, 60L);
  }
  if (!request_.pinned_key.empty()) set(CURLOPT_PINNEDPUBLICKEY, request_.pinned_key.c_str());
  if (config.insecure) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (!secrets_->authority.empty() || config.insecure) {
    // Otherwise the system's authorities would be trusted as well.
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  set_blob(CURLOPT_CAINFO_BLOB, secrets_->authority);
  if (!secrets_->certificate.empty()) {
    set_blob(CURLOPT_SSLCERT_BLOB, secrets_->certificate);
    set_blob(CURLOPT_SSLKEY_BLOB, secrets_->key);
  }
}

void Transfer::set_blob(CURLoption option, const std::string& bytes) {
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_COPY};
  if (!bytes.empty()) set(option, &blob);
}

void Transfer::set_headers(const Config& config) {
  add_header("Accept: " + request_.accept);
  if (request_.method != "GET") {
    add_header("Content-Type: " + request_.content_type);
    add_header("Expect:");
  }
  if (!secrets_->token.empty()) {
    add_header("Authorization: Bearer " + secrets_->token);
  } else if (!config.basic_auth.empty()) {
    add_header("Authorization: Basic " + to_base64(config.basic_auth));
  }
  for (const auto& line : config.impersonation_headers) add_header(line);
  for (const auto& line : request_.headers) add_header(line);
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::add_header(const std::string& line) {
  headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
}

int Transfer::on_connected(void* self, char* /*server*/, char* /*local*/, int /*server_port*/,
                           int /*local_port*/) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.connecting_ = false;
  transfer.sent_ = Clock::now();
  return CURL_PREREQFUNC_OK;
}

std::size_t Transfer::on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  const std::string_view line(data, size);
  if ((line != "\r\n" && line != "\n") || transfer.status_ != 0) return size;
  long status = 0;
  curl_easy_getinfo(transfer.easy_.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status < 200) return size;
  transfer.status_ = static_cast<int>(status);
  transfer.head_ = {transfer.status_, date_of(transfer.easy_.get()), transfer.sent_, Clock::now()};
  transfer.streaming_ = status < 300 && transfer.handlers_.on_data;
  if (transfer.streaming_) transfer.announce();
  return size;
}

std::size_t Transfer::on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
  auto& transfer = *static_cast<Transfer*>(self);
  if (transfer.streaming_) transfer.announce();
  transfer.body_.append(data, size);
  transfer.too_large_ = !transfer.streaming_ && transfer.body_.size() > max_body;
  return transfer.too_large_ ? 0 : size;
}

void Transfer::announce() {
  if (std::exchange(has_data_, true)) return;
  body_.clear();
  ready_.push_back(weak_from_this());
}

std::optional<std::string_view> Transfer::take_data() {
  return std::exchange(has_data_, false) ? std::optional<std::string_view>(body_) : std::nullopt;
}

void Transfer::finish(CURLcode result) {
  if (too_large_) return fail("the answer is larger than 16 MiB");
  if (result != CURLE_OK) return fail(error_[0] != '\0' ? error_.data() : curl_easy_strerror(result));
  auto& response = response_.emplace();
  response.status = status_;
  if (!streaming_) response.body = std::move(body_);
  if (!response.ok()) {
    response.error = describe_failure(status_, response.body);
    // No Kubernetes server quotes the token, but a gateway in front of one may.
    if (secrets_->token.size() >= 12 && response.error.find(secrets_->token) != std::string::npos) {
      response.error = describe_failure(status_, {});
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
    response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, max_retry_after_seconds));
  }
  ready_.push_back(weak_from_this());
}

void Transfer::fail(std::string error) {
  connecting_ = false;
  if (status_ == 0) head_ = Head{};
  response_ = Response{.error = std::move(error)};
  ready_.push_back(weak_from_this());
}

}  // namespace kubeapi
