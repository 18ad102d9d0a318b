# The toolchain that builds, tests and lints Stalemate. Each PyTorch under test gets an environment of its own.
name: stalemate
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - compiler-rt=22
  - clang-tools=22
  - clang-format=22
  - lld
  - cmake>=3.25
  - ninja
  - cli11
  - fmt
  - gtest
  - libboost-headers>=1.84
  - magic_enum
  - nlohmann_json
  - rapidcheck
  - mypy
  - ruff
