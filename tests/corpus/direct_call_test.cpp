#include "corpus/calls/direct_call.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/storage/codec.hpp"
#include "corpus/tables/settings.hpp"
#include "corpus/validation/validation.hpp"
#include "tests/support/direct_calls.hpp"

namespace stalemate {
namespace {

std::string flaw_in_call(const std::string& function, const std::vector<Operand>& literals = {},
                         const std::vector<std::string>& keywords = {}) {
  return find_flaw(case_of_sample(sample_calling(function, {vector_of({1})}, literals, keywords))).value_or("");
}

TEST(DirectCall, NamesAnOperatorInAnyOfItsSpellings) {
  for (const char* function :
       {"torch.add", "Tensor.add_", "Tensor.__radd__", "torch.ops.aten.add.Tensor", "torch.ops.aten.add"}) {
    EXPECT_EQ(flaw_in_call(function, {1.5}), "") << function;
    EXPECT_EQ(operator_of_function(function), "add");
  }
  EXPECT_EQ(operator_of_function("torch.linalg.pinv"), operator_of_function("torch.ops.aten.linalg_pinv.default"));
}

TEST(DirectCall, CannotSpellAWayOutOfTheOperators) {
  for (const char* function : {"torch.save",
                               "torch.load",
                               "torch.from_file",
                               "torch.ops.aten.from_file.default",
                               "torch.ops.aten._print.default",
                               "torch.hub.load",
                               "torch.os.system",
                               "torch.set_num_threads",
                               "torch.manual_seed",
                               "torch.FloatStorage",
                               "Tensor.share_memory_",
                               "Tensor.untyped_storage",
                               "Tensor.__class__",
                               "Tensor.__reduce_ex__",
                               "torch.__getattr__",
                               "torch.ops.aten.add.__class__",
                               "torch.ops.c10d.send",
                               "torch.ops.load_library",
                               "torch.add(print(1))",
                               "torch."})
    EXPECT_THAT(flaw_in_call(function), testing::HasSubstr("body[0].op")) << function;
  EXPECT_THAT(flaw_in_call("torch.add", {1.5}, {"x=print(1), y"}), testing::HasSubstr("keywords[0]"));
  EXPECT_THAT(flaw_in_call("torch.add", {1.5}, {"from"}), testing::HasSubstr("is no keyword"));
  EXPECT_THAT(flaw_in_call("torch.add", {}, {"a", "b"}), testing::HasSubstr("more of them than operands"));
  EXPECT_THAT(flaw_in_call("torch.clone", {Constant{"hub"}}), testing::HasSubstr("no constant"));
  EXPECT_THAT(flaw_in_call(std::string(kModuleCall)), testing::HasSubstr("a submodule"));
}

TEST(DirectCall, SurvivesBeingStored) {
  const Case subject =
      case_of_sample(sample_calling("torch.foo", {vector_of({1}, DType::float8_e5m2)},
                                    {Complex{1, -2}, Floats{{0.5}}, Constant{"channels_last"}}, {"memory_format"}));
  EXPECT_EQ(fingerprint(parse_case(print_case(subject))), fingerprint(subject));
}

TEST(Settings, OfTheTargetAreSwitchesThatKeepTheCompilersPromises) {
  EXPECT_TRUE(find_setting("torch._inductor.config.cpp.enable_loop_tail_vec").value().inductor_only);
  EXPECT_FALSE(find_setting("torch._functorch.config.cse").value().inductor_only);
  for (const char* name :
       {"torch._inductor.config.trace.enabled", "torch._dynamo.config.suppress_errors",
        "torch._inductor.config.cpp.enable_unsafe_math_opt_flag", "torch._inductor.config.os.environ.x",
        "torch._inductor.config.dce; import os", "torch.hub.dce"})
    EXPECT_FALSE(find_setting(name)) << name;
}

}  // namespace
}  // namespace stalemate
