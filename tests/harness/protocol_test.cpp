#include "harness/pool/protocol.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "harness/kernels/kernel_batch.hpp"
#include "tests/support/frames.hpp"

namespace stalemate::protocol {
namespace {

std::string step_frame(std::string_view shape, std::size_t extent, std::string_view elements) {
  return frame(fmt::format(R"({{"step_ended": {{"observed": {{"step": 3, "values": {{"result": {{"tensor": )"
                           R"({{"dtype": "int16", "device": "cpu", "shape": {}, "strides": [1]}}}}}}}}, )"
                           R"("extents": [{{"path": "result", "size": {}}}]}}}})",
                           shape, extent),
               elements);
}

TEST(Decoder, ReadsFramesHoweverTheyAreCut) {
  const std::string stream = frame(R"({"step_began": {"step": 3}})") + step_frame("[2]", 4, "abcd");
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    const std::vector<Report> reports = decode(stream, piece);
    ASSERT_EQ(reports.size(), 2);
    EXPECT_EQ(std::get<StepBegan>(reports[0]).step, 3);
    EXPECT_EQ(std::get<TensorData>(std::get<StepEnded>(reports[1]).observed.values.at("result")).bytes, "abcd");
  }
}

TEST(Decoder, RefusesDamagedFrames) {
  for (const std::string& damaged : {
           std::string(8, '\xff'),
           frame(""),
           frame("{"),
           frame(R"({"no_such_message": {}})"),
           frame(R"({"step_began": {"step": -1}})"),
           frame(R"({"step_began": {"step": 1}})", "stray"),
           frame(std::string(100'000, '[')),
           step_frame("[2]", 4, "abc"),
           step_frame("[2]", 2, "ab"),
           step_frame("[-2]", 4, "abcd"),
           step_frame("[1, 2]", 4, "abcd"),
           step_frame("[4611686018427387906]", 4, "abcd"),
       }) {
    EXPECT_THROW(decode(damaged), DecodeError) << damaged.substr(0, 200);
  }
}

TEST(Decoder, NeverGivesATensorTheWrongNumberOfBytes) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, char>>& edits) {
    std::string stream = step_frame("[2]", 4, "abcd");
    for (std::size_t index = 0; index < std::min<std::size_t>(edits.size(), 2); ++index) {
      stream[edits[index].first % stream.size()] = edits[index].second;
    }
    try {
      for (const Report& report : decode(stream)) {
        for (const auto& [path, leaf] : std::get<StepEnded>(report).observed.values) {
          const auto& tensor = std::get<TensorData>(leaf);
          RC_ASSERT(tensor.bytes.size() == 4U);
          RC_ASSERT(tensor.dtype != "int16" || tensor.shape == Ints{2});
        }
      }
    } catch (const DecodeError&) {
      RC_SUCCEED("refused");
    }
  }));
}

TEST(KernelBatch, BlamesErrorsAndNotWarnings) {
  EXPECT_EQ(blamed_kernels("batched_kernel_1: In function 'void kernel_1()':\n"
                           "batched_kernel_2:4:9: warning: unused variable\n"
                           "batched_kernel_13:7:1: error: 'f' was not declared\n"
                           "batched_kernel_5:3:22:   required from here\n"
                           "vec.h:10:3: error: static assertion failed\n"),
            (std::set<std::size_t>{5, 13}));
}

}  // namespace
}  // namespace stalemate::protocol
