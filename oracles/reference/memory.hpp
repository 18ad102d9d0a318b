// What the reference model knows of each storage: who can see it, and what autograd needs of it.
#pragma once

#include <cstdint>
#include <vector>

#include "corpus/ir/value.hpp"

namespace stalemate {

inline constexpr int kNoOperator = -1;

enum class Owner : std::uint8_t { call, caller, slot };

class Memory {
 public:
  struct Storage {
    Owner owner = Owner::call;
    bool inference =
        false;           // Made in inference mode, so that outside it autograd cannot save it and nothing can write it.
    bool saved = false;  // Autograd may have kept it for the backward pass.
    int last_write = kNoOperator;
  };

  int allocate(Owner owner, bool inference) {
    storages_.push_back({.owner = owner, .inference = inference});
    return static_cast<int>(storages_.size());
  }

  Storage& of(const Tensor& tensor) { return storages_.at(tensor.storage - 1); }
  [[nodiscard]] const Storage& of(const Tensor& tensor) const { return storages_.at(tensor.storage - 1); }

  void write(const Tensor& tensor, int writer) {
    Storage& storage = of(tensor);
    spoilt_ = spoilt_ || storage.saved;
    storage.last_write = writer;
  }

  // Whether a write since begin_call may have changed what autograd saved.
  [[nodiscard]] bool spoilt() const { return spoilt_; }

  void begin_call() {
    spoilt_ = false;
    for (Storage& storage : storages_) {
      storage.saved = false;
      storage.last_write = kNoOperator;
    }
  }

 private:
  std::vector<Storage> storages_;
  bool spoilt_ = false;
};

}  // namespace stalemate
