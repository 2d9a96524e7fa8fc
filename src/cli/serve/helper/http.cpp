#include "http.hpp"

#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <tuple>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::serve {
namespace {

Result<Fd> listening_socket(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  const std::string port(address.substr(colon + 1));
  std::string host(colon == std::string_view::npos || colon == 0 ? "127.0.0.1" : address.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (parse_unsigned(port, 10).value_or(UINT32_MAX) > UINT16_MAX) {
    return fail(ErrorKind::usage, format("'{}' is not an address", address),
                "write HOST:PORT, such as 127.0.0.1:9489");
  }
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); code != 0) {
    return fail(ErrorKind::usage, format("can't find the host '{}': {}", host, gai_strerror(code)),
                "give one of this machine's addresses");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Fd listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    Error error = fail_errno(errno, "listen", address).value();
    error.remedy = "choose another address with --listen";
    return fail(std::move(error));
  }
  return listener;
}

std::string address_of(const Fd& listener) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  getsockname(listener.get(), address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? format("[{}]:{}", host.data(), port.data())
                                       : format("{}:{}", host.data(), port.data());
}

/// The client's address, and the headers that tell programs or a proxy's clients apart there.
std::string scraper_of(MHD_Connection* connection) {
  const sockaddr* address =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  const auto bytes_of = [](const auto& host) {
    return std::string(reinterpret_cast<const char*>(&host), sizeof host);
  };
  std::string scraper = address->sa_family == AF_INET6
                            ? bytes_of(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr)
                            : bytes_of(reinterpret_cast<const sockaddr_in*>(address)->sin_addr);
  for (const char* header : {MHD_HTTP_HEADER_USER_AGENT, "X-Forwarded-For"}) {
    const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, header);
    scraper.append("\n").append(value != nullptr ? value : "");
  }
  return scraper;
}

MHD_Result reply(MHD_Connection* connection, unsigned status, HttpServer::Page page) {
  using Page = HttpServer::Page;
  auto kept = std::make_unique<Page>(std::move(page));
  MHD_Response* response = MHD_create_response_from_buffer_with_free_callback_cls(
      kept->text.size(), const_cast<char*>(kept->text.data()),
      [](void* sent) { delete static_cast<Page*>(sent); }, kept.get());
  if (response == nullptr) return MHD_NO;
  std::ignore = kept.release();
  MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
  if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
  const MHD_Result queued = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return queued;
}

}  // namespace

struct HttpCallbacks {
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* /*body*/, std::size_t* body_size,
                               void** state) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    using std::operator""sv;
    if (method != "GET"sv && method != "HEAD"sv)
      return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, {"Only GET is allowed.\n"});
    // An answer to the first call, which comes with the headers, would close the connection.
    if (std::exchange(*state, self) == nullptr) return MHD_YES;
    if (*body_size != 0) return MHD_NO;
    if (std::erase(server.connections_, connection) != 0) server.connections_.push_back(connection);
    if (path == "/metrics"sv) return reply(connection, MHD_HTTP_OK, server.metrics_(scraper_of(connection)));
    return reply(connection, path == "/"sv ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, {"pmukit serves /metrics.\n"});
  }

  /// At the limit a newcomer takes the stalest connection's place, so clients that stall can't lock others
  /// out.
  static void on_connection(void* self, MHD_Connection* connection, void** /*state*/,
                            MHD_ConnectionNotificationCode code) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    std::vector<MHD_Connection*>& connections = server.connections_;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
      std::erase(connections, connection);
      server.closed_one_ = true;
      return;
    }
    connections.push_back(connection);
    if (connections.size() < HttpServer::kMostConnections) return;
    shutdown(MHD_get_connection_info(connections.front(), MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
    connections.erase(connections.begin());
  }
};

HttpServer::~HttpServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

Result<std::string> HttpServer::listen(std::string_view address) {
  Fd listener = PMUKIT_TRY(listening_socket(address));
  std::string actual = address_of(listener);
  daemon_ =
      MHD_start_daemon(MHD_USE_EPOLL, 0, nullptr, nullptr, HttpCallbacks::on_request, this,  //
                       MHD_OPTION_LISTEN_SOCKET, listener.release(),                         //
                       MHD_OPTION_CONNECTION_LIMIT, kMostConnections,                        //
                       MHD_OPTION_CONNECTION_MEMORY_LIMIT, kLargestRequest,                  //
                       MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,                          //
                       MHD_OPTION_NOTIFY_CONNECTION, HttpCallbacks::on_connection, this, MHD_OPTION_END);
  if (daemon_ == nullptr) return fail_errno(errno, "start the HTTP server", actual);
  return actual;
}

int HttpServer::descriptor() const {
  return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

std::chrono::milliseconds HttpServer::patience(std::chrono::milliseconds longest) const {
  // At its limit the library stops listening, and starts again only on the run after a connection has closed.
  if (closed_one_) return {};
  MHD_UNSIGNED_LONG_LONG wait = 0;
  return MHD_get_timeout(daemon_, &wait) == MHD_YES ? std::min(longest, std::chrono::milliseconds(wait))
                                                    : longest;
}

void HttpServer::run() {
  closed_one_ = false;
  MHD_run(daemon_);
}

}  // namespace pmukit::serve
