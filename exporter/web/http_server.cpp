#include "exporter/web/http_server.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "exporter/web/server_certificate.hpp"

// g++ 12 miscompiles temporaries that own memory inside a co_await expression, so each is a named local.

namespace exporter {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using HttpRequest = http::request<http::empty_body>;

class Connection {
 public:
  Connection(kubeapi::Loop& loop, tcp::socket socket) : socket_(std::move(socket)), deadline_(loop) {}

  tcp::socket& socket() { return socket_; }
  [[nodiscard]] kubeapi::Instant last_active() const { return last_active_; }
  void touch() { last_active_ = kubeapi::Clock::now(); }

  /// Whatever the connection then waits for fails, which ends its coroutine.
  void close() {
    ErrorCode ignored;
    socket_.close(ignored);
  }
  void close_after(kubeapi::Duration limit) {
    touch();
    deadline_.after(limit, [this] { close(); });
  }

 private:
  tcp::socket socket_;
  kubeapi::Timer deadline_;
  kubeapi::Instant last_active_ = kubeapi::Clock::now();
};

Page plain_page(unsigned status, std::string text) {
  return {.status = status, .body = whole(std::move(text))};
}

std::optional<Page> refusal_of(const HttpRequest& request, const ErrorCode& error) {
  if (error == http::error::header_limit) {
    return plain_page(431, "the request's header is larger than 32 KiB\n");
  }
  if (error && error != http::error::body_limit && error != http::error::unexpected_body) {
    return plain_page(400, "the request is not valid HTTP\n");
  }
  if (error) return plain_page(413, "a request must not have a body\n");
  if (request.method() != http::verb::get && request.method() != http::verb::head) {
    return plain_page(405, "only GET and HEAD are supported\n");
  }
  return std::nullopt;
}

awaitable<Page> answer(const HttpRequest& request, ErrorCode error, const HttpServer::Handler& handler) {
  if (auto refusal = refusal_of(request, error)) co_return std::move(*refusal);
  struct Wait {
    asio::steady_timer until_answered;
    bool answered = false;
    Page page{};
  };
  const auto executor = co_await asio::this_coro::executor;
  const auto wait = std::make_shared<Wait>(Wait{asio::steady_timer(executor, kubeapi::Instant::max())});
  handler({std::string(request.target()), std::string(request[http::field::authorization]),
           std::string(request[HttpServer::addressee_header]), std::string(request[http::field::host])},
          [wait](Page page) {
            wait->answered = true;
            wait->page = std::move(page);
            wait->until_answered.cancel();
          });
  if (!wait->answered) co_await wait->until_answered.async_wait(asio::redirect_error(use_awaitable, error));
  co_return std::move(wait->page);
}

using Header = http::response<http::buffer_body>;

bool accepts_gzip(const HttpRequest& request) {
  const auto refuses = [](const auto& parameter) {
    return parameter.first == "q" && parameter.second.find_first_of("123456789") == std::string_view::npos;
  };
  for (const auto& [coding, parameters] : http::ext_list(request[http::field::accept_encoding])) {
    if (boost::beast::iequals(coding, "gzip"))
      return std::none_of(parameters.begin(), parameters.end(), refuses);
  }
  return false;
}

Header header_of(const Page& page, bool compressed) {
  Header header(http::int_to_status(page.status), 11);
  header.set(http::field::content_type, std::string(page.content_type));
  if (compressed) header.set(http::field::content_encoding, "gzip");
  if (page.status == 401) header.set(http::field::www_authenticate, "Bearer");
  if (page.status == 405) header.set(http::field::allow, "GET, HEAD");
  header.set(http::field::vary, "Accept-Encoding");
  header.set(http::field::cache_control, "no-store");
  header.set("X-Content-Type-Options", "nosniff");
  header.set("Content-Security-Policy",
             "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'");
  return header;
}

/// Returns whether the connection can take another request.
template <class Stream>
awaitable<bool> respond(Stream& stream, Connection& connection, const HttpRequest& request, Page page,
                        bool may_keep) {
  const bool compressed = page.status == 200 && accepts_gzip(request);
  if (compressed) page.body = gzip(std::move(page.body));
  auto piece = page.body();
  auto following = page.body();
  auto response = header_of(page, compressed);
  response.version(request.version() == 10 ? 10 : 11);
  if (following.empty()) response.content_length(piece.size());
  // An HTTP/1.0 client knows no chunks, and learns the end of a long body from the end of the connection.
  if (!following.empty() && response.version() >= 11) response.chunked(true);
  response.keep_alive(may_keep && request.keep_alive() && (following.empty() || response.chunked()));
  http::response_serializer<http::buffer_body> serializer(response);
  if (request.method() == http::verb::head) {
    co_await http::async_write_header(stream, serializer, use_awaitable);
    co_return response.keep_alive();
  }
  for (ErrorCode error; !serializer.is_done(); piece = std::exchange(following, page.body())) {
    response.body() = {piece.data(), piece.size(), !following.empty()};
    co_await http::async_write(stream, serializer, asio::redirect_error(use_awaitable, error));
    if (error && error != http::error::need_buffer) co_return false;
    connection.touch();
  }
  co_return response.keep_alive();
}

template <class Stream>
awaitable<void> converse(Stream& stream, Connection& connection, const HttpServer::Handler& handler) {
  boost::beast::flat_buffer buffer(2 * HttpServer::max_header_bytes);
  for (bool keep_alive = true; keep_alive; connection.close_after(HttpServer::idle_time_limit)) {
    if (buffer.size() == 0) {
      const auto room = buffer.prepare(1024);
      buffer.commit(co_await stream.async_read_some(room, use_awaitable));
    }
    connection.close_after(HttpServer::request_time_limit);
    http::request_parser<http::empty_body> parser;
    parser.header_limit(HttpServer::max_header_bytes);
    ErrorCode error;
    co_await http::async_read_header(stream, buffer, parser, asio::redirect_error(use_awaitable, error));
    if (!error && !parser.is_done()) error = http::error::unexpected_body;
    if (!connection.socket().is_open()) co_return;

    connection.close_after(HttpServer::response_time_limit);
    auto answering = answer(parser.get(), error, handler);
    auto page = co_await std::move(answering);
    auto response = respond(stream, connection, parser.get(), std::move(page), !error);
    keep_alive = co_await std::move(response);
  }
}

/// Closing with input unread resets the connection, and the client would lose the answer.
awaitable<void> linger(Connection& connection) {
  connection.close_after(std::chrono::seconds(1));
  connection.socket().shutdown(tcp::socket::shutdown_send);
  std::string discarded(std::size_t{16} * 1024, '\0');
  while (true) co_await connection.socket().async_read_some(asio::buffer(discarded), use_awaitable);
}

/// Any failure of the connection is thrown, and only ends this coroutine.
awaitable<void> serve(std::shared_ptr<Connection> connection, std::shared_ptr<SSL_CTX> tls,
                      const HttpServer::Handler& handler) {
  connection->close_after(HttpServer::request_time_limit);
  connection->socket().set_option(tcp::no_delay(true));
  if (tls == nullptr) {
    co_await converse(connection->socket(), *connection, handler);
  } else {
    asio::ssl::stream<tcp::socket&> stream(connection->socket(), SSL_new(tls.get()));
    co_await stream.async_handshake(asio::ssl::stream_base::server, use_awaitable);
    co_await converse(stream, *connection, handler);
    connection->close_after(std::chrono::seconds(1));
    ErrorCode unread_input;
    co_await stream.async_shutdown(asio::redirect_error(use_awaitable, unread_input));
  }
  co_await linger(*connection);
}

tcp::acceptor listen(kubeapi::Loop& loop, const WebOptions& options) {
  tcp::acceptor acceptor(loop);
  tcp::endpoint endpoint(tcp::v6(), options.port);
  if (options.host.empty()) {
    ErrorCode no_ipv6;
    acceptor.open(tcp::v6(), no_ipv6);
    if (no_ipv6) endpoint = {tcp::v4(), options.port};
  } else {
    const auto found = tcp::resolver(loop).resolve(options.host, std::to_string(options.port),
                                                   tcp::resolver::numeric_service);
    const auto ipv4 =
        std::ranges::find_if(found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    endpoint = (ipv4 != found.end() ? ipv4 : found.begin())->endpoint();
  }
  if (!acceptor.is_open()) acceptor.open(endpoint.protocol());
  if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

}  // namespace

struct HttpServer::Listener {
  Listener(kubeapi::Loop& event_loop, const WebOptions& options, Handler on_request)
      : loop(event_loop), handler(std::move(on_request)), acceptor(listen(loop, options)), pause(loop) {
    if (options.tls) certificate.emplace(options.certificate_file, options.key_file);
  }

  void accept() {
    acceptor.async_accept([this](const ErrorCode& error, tcp::socket socket) {
      if (error == asio::error::operation_aborted) return;
      // Out of file descriptors, most likely. Trying again at once would spin.
      if (error) return pause.after(std::chrono::milliseconds(100), [this] { accept(); });
      make_room();
      auto connection = std::make_shared<Connection>(loop, std::move(socket));
      connections.emplace_back(connection);
      asio::co_spawn(loop,
                     serve(std::move(connection), certificate ? certificate->current() : nullptr, handler),
                     asio::detached);
      accept();
    });
  }

  void make_room() {
    connections.remove_if([](const auto& connection) { return connection.expired(); });
    if (connections.size() < max_connections) return;
    const auto quietest =
        std::ranges::min_element(connections, {}, [](const auto& one) { return one.lock()->last_active(); });
    quietest->lock()->close();
    connections.erase(quietest);
  }

  [[nodiscard]] std::string url_at(const std::string& host) const {
    return fmt::format("{}://{}:{}", certificate ? "https" : "http",
                       host.find(':') != std::string::npos ? '[' + host + ']' : host,
                       acceptor.local_endpoint().port());
  }

  kubeapi::Loop& loop;
  Handler handler;
  tcp::acceptor acceptor;
  kubeapi::Timer pause;
  std::optional<ServerCertificate> certificate;
  std::list<std::weak_ptr<Connection>> connections;
};

HttpServer::HttpServer(kubeapi::Loop& loop, std::string_view flag, const WebOptions& options,
                       Handler handler) {
  try {
    listener_ = std::make_unique<Listener>(loop, options, std::move(handler));
  } catch (const boost::system::system_error& error) {
    throw UsageError(fmt::format("{}: cannot listen on {}:{}: {}", flag, options.host, options.port,
                                 error.code().message()));
  }
  listener_->accept();
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
  return listener_->url_at(listener_->acceptor.local_endpoint().address().to_string());
}

std::string HttpServer::url_from_outside(const std::string& own_ip) const {
  if (!listener_->acceptor.local_endpoint().address().is_unspecified()) return url();
  return own_ip.empty() ? "" : listener_->url_at(own_ip);
}

std::string HttpServer::public_key_pin() const {
  auto& certificate = listener_->certificate;
  return certificate ? certificate->public_key_pin() : "";
}

}  // namespace exporter
