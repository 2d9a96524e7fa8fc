// One page over HTTP, from the caller's own poll loop: no client can hold it up.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

struct MHD_Daemon;
struct MHD_Connection;

namespace pmukit::serve {

class HttpServer {
 public:
  static constexpr unsigned kMostConnections = 32;
  static constexpr std::size_t kLargestRequest = 16 << 10;
  static constexpr unsigned kIdleSeconds = 120;

  struct Page {
    std::string_view text;
    std::shared_ptr<const void> owner;  // It is kept until the text has been sent.
  };
  /// Gives /metrics to a client. Its argument is the same for each request of one scraper.
  using Metrics = std::function<Page(std::string_view scraper)>;

  explicit HttpServer(Metrics metrics) : metrics_(std::move(metrics)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// Takes "HOST:PORT", "[IPV6]:PORT", or a port alone on 127.0.0.1. Returns the address that it has, which
  /// for port 0 names the port that the kernel chose.
  Result<std::string> listen(std::string_view address);

  /// Call `run` when this is readable, or after `patience`.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] std::chrono::milliseconds patience(std::chrono::milliseconds longest) const;
  void run();

 private:
  friend struct HttpCallbacks;
  Metrics metrics_;
  MHD_Daemon* daemon_ = nullptr;
  bool closed_one_ = false;
  std::vector<MHD_Connection*> connections_;  // The one that has gone longest without a request is first.
};

}  // namespace pmukit::serve
