// What `check` leaves of a private model in the files that are made to be shared.
#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

using testing::HasSubstr;

constexpr std::string_view kModel = R"(import torch
TOKEN = "secret_token"
def Model(x):
    return x.sin() if x.size(0) > 2 else x.cos()  # secret_remark
def get_inputs():
    return [torch.ones(4, 8)]
)";

// Its error quotes lines of both files.
constexpr std::string_view kBackend = R"(import torch, traceback
@torch._dynamo.register_backend
def quotes(graph, inputs):
    place = traceback.format_stack(limit=1)[0]  # secret_pass
    raise ValueError(next(line for line in graph.print_readable(False).splitlines() if "code:" in line) + "\n" + place)
)";

TEST(Sharing, NoReportHoldsTheUsersTextAndARerunLosesNothing) {
  const ScratchFolder folder;
  write_file(folder / "Acme Secret/backend.py", kBackend);
  const auto check = [&](const std::string& model) {
    write_file(model, kModel);
    const Completed run = run_stalemate({"check", model, "--import", folder / "Acme Secret/backend.py", "--backend",
                                         "quotes", "--out", folder / "out"});
    EXPECT_EQ(run.exit_code, 1) << run.out << run.err;
    return load_findings(folder / "out").reports;
  };
  const std::vector<FindingReport> first = check(folder / "Acme Secret/model.py");
  ASSERT_EQ(first.size(), 1);
  const std::filesystem::path draft = finding_folder(folder / "out", first[0].finding) / "issue.md";
  EXPECT_THAT(read_file(draft), testing::AllOf(HasSubstr("model.py:4"), HasSubstr("Is debug build:")));
  for (const std::string& text : {read_file(draft), read_file(folder / "out/report.html")}) {
    for (const char* secret : {"secret_", "x.size(0) > 2", "Secret"}) EXPECT_FALSE(text.contains(secret)) << secret;
  }

  write_file(draft, "edited");
  EXPECT_EQ(check(folder / "Acme Secret/model.py").size(), 1);
  EXPECT_EQ(check(folder / "other/model.py").size(), 2);
  EXPECT_EQ(read_file(draft), "edited");
}

}  // namespace
}  // namespace stalemate
