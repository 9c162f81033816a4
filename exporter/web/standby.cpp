#include "exporter/web/standby.hpp"

#include <fmt/core.h>

#include <utility>

#include "exporter/render/text.hpp"
#include "exporter/web/site.hpp"
#include "exporter/web/visit.hpp"
#include "kubeapi/base/url.hpp"

namespace exporter {
namespace {

kubeapi::Config peer_config(const std::string& token_file) {
  kubeapi::Config config;
  // No authority vouches for a pod's address. Each request pins the leader's key instead.
  config.insecure = true;
  config.token.path = token_file;
  return config;
}

}  // namespace

Standby::Standby(kubeapi::Loop& loop, const kubeapi::LeaseDriver& lease, Settings settings)
    : lease_(lease),
      settings_(std::move(settings)),
      client_(loop, peer_config(settings_.token_file),
              fmt::format("{}/{}", program_name, program_version())) {}

std::string Standby::note_for(const HttpServer& server, const std::string& pod_ip) {
  const auto url = server.url_from_outside(pod_ip);
  const auto pin = server.public_key_pin();
  return url.empty() || pin.empty() ? url : url + ' ' + pin;
}

bool Standby::intercept(const HttpServer::Request& request, const HttpServer::Reply& reply) {
  const auto& lease = lease_.lease();
  const bool passed_on = !request.addressee.empty();
  if (passed_on && request.addressee != kubeapi::url_encode(lease.identity())) {
    reply({.status = 421, .body = whole("another process has this address now\n")});
  } else if (lease_.leading()) {
    return false;
  } else if (!lease.held_by_another()) {
    reply(excuse(request, "No other replica is known to hold it either."));
  } else if (passed_on) {
    reply(excuse(request, "The Lease has just changed hands. Load this page again."));
  } else {
    ask_leader(request, reply);
  }
  return true;
}

void Standby::ask_leader(const HttpServer::Request& asked, const HttpServer::Reply& reply) {
  const auto note = lease_.lease().holders_note();
  const auto blank = note.find(' ');
  kubeapi::Request request{
      .path = asked.target, .accept = "*/*", .timeout = std::chrono::seconds(asked.path() == "/" ? 8 : 25)};
  request.pinned_key = blank == std::string::npos ? "" : note.substr(blank + 1);
  request.headers = {
      fmt::format("{}: {}", HttpServer::addressee_header, kubeapi::url_encode(lease_.lease().holder()))};
  const auto url = kubeapi::Url::parse(note.substr(0, blank)).value_or(kubeapi::Url());
  if (!url.path.empty() ||
      (url.scheme == "https" ? !request.pinned_key.starts_with("sha256//") : url.scheme != "http")) {
    return reply(excuse(
        asked, "The Lease does not say how to reach the leader, which needs POD_IP to know its address."));
  }
  if (pending_.size() >= max_pending)
    return reply(excuse(asked, "Too many requests are waiting for the leader's page."));
  request.server = url.str();
  const auto call = pending_.emplace(pending_.end());
  *call = client_.send(
      std::move(request), {[this, call, asked, reply, server = url.str()](kubeapi::Response response) {
        // The leader's own pages of errors are passed on too.
        const bool is_a_page = response.ok() || response.body.starts_with("<!doctype html>");
        reply(is_a_page ? Page{static_cast<unsigned>(response.status),
                               response.ok() ? Site::type_of(asked.path()) : html_type,
                               whole(std::move(response.body))}
                        : excuse(asked, fmt::format("The leader's page cannot be fetched from {}: {}", server,
                                                    response.error)));
        pending_.erase(call);
      }});
}

Page Standby::excuse(const HttpServer::Request& request, const std::string& reason) const {
  using html::element;
  const auto& lease = lease_.lease();
  const auto& place = settings_.place;
  auto body = element(
      "p", fmt::format("This replica does not hold Lease {}, so it knows of no job. {}", place, reason));
  if (!lease.error().empty()) {
    body += element("p", "The Lease cannot be used: " + lease.error(), "warning") +
            element("p",
                    "Unless the API server answers and grants it, no replica leads, and nothing is counted "
                    "until one does.");
  }
  if (lease.held_by_another()) {
    // An identity is the host name, which is the pod's, and a random part.
    const auto pod = lease.holder().substr(0, lease.holder().rfind('_'));
    body += element("p", fmt::format("The pod {} leads. To see its page:", pod)) +
            element("code", fmt::format("kubectl -n {} port-forward {} {}", place.substr(0, place.find('/')),
                                        shell_word("pod/" + pod), settings_.status_port));
  }
  const site::Content content{lease.error().empty() ? "The leader's pages are out of reach"
                                                    : "The API server is out of reach, or refuses",
                              body};
  // The first page answers with the cause, as its own content. No other may pass for the answer that was
  // asked for.
  return {request.path() == "/" ? 200U : 503U, html_type,
          whole(framed(content, root_from(request.path()), "none", element("span", "Standby")))};
}

}  // namespace exporter
