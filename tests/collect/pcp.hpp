// A private pmcd with one agent, from Debian's unpacked package. It listens on a socket in its own folder and
// on a free loopback port.
#pragma once

#include <pwd.h>

#include "background.hpp"

namespace pmukit::test {

class Pmcd {
 public:
  /// `folder` stands for $PCP_PMDAS_DIR, and so has perfevent/perfevent.conf. `agent` is a command line.
  Pmcd(std::string package, std::string folder, const std::string& agent)
      : package_(std::move(package)),
        folder_(std::move(folder)),
        process_(prepare(agent), folder_ + "/pmcd.out") {
    if (!eventually([&] { return log_of("pmcd.log").find("request port") != std::string::npos; })) {
      throw std::runtime_error("pmcd didn't start: " + process_.log() + log_of("pmcd.log") + agent_log());
    }
  }

  [[nodiscard]] std::string address() const { return format("unix:{}/pmcd.socket", folder_); }
  [[nodiscard]] std::string agent_log() const { return log_of("agent.log"); }
  [[nodiscard]] int agent_pid() const { return std::stoi(log_of("agent.pid")); }

  [[nodiscard]] std::vector<std::string> with_environment(std::vector<std::string> words) const {
    std::vector<std::string> settings = {
        "env", "PCP_BINADM_DIR=" + package_ + "/usr/lib/pcp/bin", "PCP_DERIVED_CONFIG=",
        format("LD_LIBRARY_PATH={0}/usr/lib:{0}/usr/lib/x86_64-linux-gnu:{0}/usr/lib/aarch64-linux-gnu",
               package_)};
    for (const char* name : {"PMDAS", "RUN", "LOG", "TMP", "VAR", "SYSCONF"})
      settings.push_back(format("PCP_{}_DIR={}", name, folder_));
    words.insert(words.begin(), settings.begin(), settings.end());
    return words;
  }

  /// The command line of one of PCP's clients.
  [[nodiscard]] std::vector<std::string> client(const std::string& name,
                                                std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {format("{}/usr/bin/{}", package_, name), "-h", address()});
    return with_environment(std::move(arguments));
  }

 private:
  [[nodiscard]] std::string log_of(std::string_view name) const {
    return read_text_file(format("{}/{}", folder_, name)).value_or("");
  }

  static std::string free_port() {
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(probe.get(), general, size) != 0 || getsockname(probe.get(), general, &size) != 0)
      throw std::runtime_error("no port is free");
    return std::to_string(ntohs(address.sin_port));
  }

  [[nodiscard]] std::vector<std::string> prepare(const std::string& agent) const {
    const std::string user = getpwuid(geteuid())->pw_name;
    const auto write = [&](std::string_view name, const std::string& text) {
      std::string path = format("{}/{}", folder_, name);
      if (!replace_file(path, text)) throw std::runtime_error("can't write " + path);
      return path;
    };
    write("pmcd.log", "");
    const std::string script = write(
        "agent",
        format("echo $$ >{0}/agent.pid\nexec {1} -d 127 -l {0}/agent.log -U {2}\n", folder_, agent, user));
    const std::string conf = write("pmcd.conf", format("perfevent 127 pipe binary /bin/sh {}\n", script));
    const std::string names = write("root",
                                    "root { perfevent }\nperfevent {\nversion 127:0:0\nactive "
                                    "127:0:1\nhwcounters 127:*:*\nderived 127:*:*\n}\n");
    return with_environment({"PMCD_ROOT_AGENT=0",
                             package_ + "/usr/lib/pcp/bin/pmcd",
                             "-f",
                             "-A",
                             "-i",
                             "127.0.0.1",
                             "-p",
                             free_port(),
                             "-s",
                             folder_ + "/pmcd.socket",
                             "-c",
                             conf,
                             "-n",
                             names,
                             "-l",
                             folder_ + "/pmcd.log",
                             "-U",
                             user,
                             "-t60",
                             "-q60"});
  }

  std::string package_;
  std::string folder_;
  Background process_;
};

}  // namespace pmukit::test
