// Divides the search's CPU time between backends.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace stalemate {

class BackendShares {
 public:
  // With a backend, that one gets it all. Adaptive shares follow what each backend has lately yielded for its CPU.
  BackendShares(const std::optional<std::string>& only, bool adaptive);

  // The backend that is furthest behind its share.
  [[nodiscard]] const std::string& next() const;

  // Takes the place of the table's share, and of any change that yield would make to it.
  void set_share(const std::string& backend, double share);

  // While it is on, the backend gets several times its usual share.
  void set_sweeping(const std::string& backend, bool is_sweeping);

  // It gets no further case. Returns whether another is left.
  bool close(const std::string& backend);

  void begin(const std::string& backend);
  void finish(const std::string& backend, double cpu_s);
  void reward(const std::string& backend, double yield);

 private:
  struct Account {
    std::string backend;
    double usual_share = 1;
    double case_cpu_s = 1;  // A running mean, for the cases still in flight.
    double progress = 0;    // CPU time used, each part divided by the share at the time.
    int in_flight = 0;
    double recent_cpu_s = 0;
    double recent_yield = 0;
    bool is_sweeping = false;
  };

  Account* find(const std::string& backend);
  [[nodiscard]] double share_of(const Account& account) const;

  std::vector<Account> accounts_;
  bool adaptive_;
  bool is_aimed_ = false;  // A backend then waits for even its first case until its share covers that.
};

}  // namespace stalemate
