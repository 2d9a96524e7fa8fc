// Four threads spend three quarters of their time waiting in `update` for its lock.
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

[[gnu::noinline]] void update(std::mutex& table) {
  const std::lock_guard held(table);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

int main() {
  std::mutex table;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 5; ++i) update(table);
    });
  }
}
