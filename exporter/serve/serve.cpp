#include "exporter/serve/serve.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "exporter/serve/service.hpp"
#include "exporter/web/authorizer.hpp"
#include "exporter/web/site.hpp"
#include "exporter/web/standby.hpp"
#include "kubeapi/base/url.hpp"
#include "metrics/exposition/exposition.hpp"
#include "metrics/kinds/fields.hpp"

namespace exporter {
namespace {

/// The only routes that need no token.
bool is_probe(std::string_view path) { return path == "/healthz" || path == "/readyz"; }

Page probe(std::string_view path, Service& service) {
  if (path == "/healthz" || service.ready()) return {.body = whole("ok\n")};
  return {.status = 503,
          .body = whole("not ready: waiting for the first lists and the ledger; / has the details\n")};
}

Page scrape(Service& service) {
  return {
      .content_type = "text/plain; version=0.0.4; charset=utf-8",
      .body = [text = std::make_shared<metrics::Exposition>(service.snapshot())] { return text->next(); }};
}

/// A web page elsewhere can point its own name at loopback, and would then read a listener that trusts
/// loopback.
HttpServer::Handler only_by_loopback_names(const HttpServer::Handler& handler) {
  return [&handler](const HttpServer::Request& request, const HttpServer::Reply& reply) {
    auto url = kubeapi::Url::parse("http://" + request.host).value_or(kubeapi::Url());
    url.host = metrics::fields::lower(url.host);
    if (request.host.empty() ||
        (url.is_loopback() && request.host.find_first_of("@/?#") == std::string::npos))
      return handler(request, reply);
    reply({.status = 421,
           .body = whole("this listener only answers to the Host localhost, 127.0.0.1 or [::1]\n")});
  };
}

}  // namespace

int serve(const ServeOptions& options) {
  boost::asio::io_context loop(1);
  boost::asio::signal_set signals(loop, SIGTERM, SIGINT, SIGHUP);
  Cluster cluster(loop, options);
  int status = 0;
  Service service(cluster, options, [&](int code) {
    status = code;
    loop.stop();
  });
  Site site(cluster, options, service.engine(), [&service] { return service.snapshot(); });
  auto* lease = service.lease();
  std::optional<Standby> standby;
  if (lease != nullptr) {
    standby.emplace(loop, *lease,
                    Standby::Settings{cluster.state_path(), environment("STANDBY_TOKEN_FILE"),
                                      options.local_web.value_or(options.web).port});
  }
  const HttpServer::Handler open = [&](const HttpServer::Request& request, const HttpServer::Reply& reply) {
    // A page is for people, and is always the leader's. Each replica has its own metrics and probes.
    const auto path = request.path();
    if (is_probe(path)) return reply(probe(path, service));
    if (path == "/metrics") return reply(scrape(service));
    if (!standby || Site::type_of(path).empty() || !standby->intercept(request, reply))
      site.answer(request, reply);
  };
  Authorizer authorizer(cluster.client(), cluster.state_path());
  const HttpServer::Handler guarded = [&](const HttpServer::Request& request,
                                          const HttpServer::Reply& reply) {
    if (is_probe(request.path())) return open(request, reply);
    authorizer.check(request.authorization, request.path() == "/metrics" ? "/metrics" : "/",
                     [&open, request, reply](std::optional<Page> refusal) {
                       refusal ? reply(std::move(*refusal)) : open(request, reply);
                     });
  };
  if (options.web.checks_tokens && !options.web.tls)
    spdlog::warn("--web.auth without TLS: scrapers send their tokens in the clear");
  std::optional<HttpServer> local;
  if (options.local_web)
    local.emplace(loop, "--web.local-address", *options.local_web, only_by_loopback_names(open));
  const HttpServer server(loop, "--web.listen-address", options.web,
                          options.web.checks_tokens   ? guarded
                          : options.web.is_loopback() ? only_by_loopback_names(open)
                                                      : open);
  if (lease != nullptr)
    lease->publish([&server] { return Standby::note_for(server, environment("POD_IP")); });
  signals.async_wait([&](const auto& /*error*/, int /*signal*/) { service.stop(); });

  spdlog::info("{} {} serves {} and watches {}", program_name, program_version(), server.url(),
               cluster.server());
  if (local) spdlog::info("the pages need no token at {}", local->url());
  loop.run();
  return status;
}

}  // namespace exporter
