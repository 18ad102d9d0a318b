// A campaign tests the target that was asked for, or fails.
#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"
#include "tests/support/binary.hpp"
#include "tests/support/campaigns.hpp"

namespace stalemate {
namespace {

Completed fuzz_backend(const ScratchFolder& folder, const std::string& name, const std::string& body,
                       const std::string& limit = "--cases=2") {
  write_file(folder / "passes.py", "import time, torch\ndef run(graph):\n    " + body + "\n");
  write_file(folder / "backend.py",
             "import passes, torch\n"
             "torch._dynamo.register_backend(lambda graph, _: passes.run(graph), name=\"" +
                 name + "\")\n");
  return run_stalemate({"fuzz", "--import", folder / "backend.py", "--backend", name, "--out", folder / "out", limit,
                        "--seed=1", "--jobs=1", "--fail-on-new"});
}

// The folder is what commit 5a95e53 made of a backend that computes neg for abs.
TEST(Target, AnOldFolderResumesAndABugThatReturnsFailsIt) {
  const ScratchFolder folder;
  std::filesystem::copy("tests/data/campaign-format-1", folder / "out", std::filesystem::copy_options::recursive);
  const std::string reproducer = folder / "out/findings/value-in-mine-with-abs-61e9fecc/repro.py";
  std::filesystem::rename(reproducer + ".txt", reproducer);  // The suffix keeps the linters off generated code.
  const auto before = contents_of(folder / "out");
  const Completed other = run_stalemate({"fuzz", "--backend=eager", "--out", folder / "out", "--cases=1"});
  EXPECT_EQ(other.exit_code, 2);
  EXPECT_TRUE(other.err.contains("holds a campaign with the --import files")) << other.err;
  EXPECT_EQ(contents_of(folder / "out").size(), before.size() + 1) << "only the lock is new";

  const Completed hidden =
      fuzz_backend(folder, "mine", "return graph\ntorch._inductor.config.fx_graph_cache = False", "--drain");
  EXPECT_TRUE(hidden.err.contains("Cannot tell whether this is fixed")) << hidden.err;

  const std::int64_t cases = load_summary(folder / "out")->cases;
  const Completed mended = fuzz_backend(folder, "mine", "return graph");
  EXPECT_EQ(mended.exit_code, 0) << mended.err;
  EXPECT_EQ(load_summary(folder / "out")->cases, cases + 2);
  EXPECT_TRUE(load_findings(folder / "out").reports.at(0).finding.fixed) << mended.err;

  const Completed back = fuzz_backend(folder, "mine", "return lambda *x: [-y for y in graph(*x)]", "--drain");
  EXPECT_EQ(back.exit_code, 1) << back.err;
  EXPECT_TRUE(back.err.contains("Back: ")) << back.err;
}

TEST(Target, AFolderRefusesAnotherBackendDeviceOrVectorCode) {
  const Summary folder{.cases = 1, .target = {.vector_isa = "avx2", .build = "first"}, .backend = "eager"};
  std::vector<Summary> others(4, folder);
  others[0].target.build = "newer";
  others[1].backend = "aot_eager";
  others[2].target.device = "cuda";
  others[3].target.vector_isa = "avx512";
  for (const Summary& other : others) EXPECT_EQ(target_difference(folder, other).has_value(), &other != others.data());
}

TEST(Target, ARunThatComparesNothingFailsWhateverEarlierRunsDid) {
  const ScratchFolder folder;
  const std::string name = "my-backend.v2 (it's new)";
  const Completed sound = fuzz_backend(folder, name, "return graph");
  ASSERT_EQ(sound.exit_code, 0) << sound.err;
  const Completed hanging = fuzz_backend(folder, name, "time.sleep(1e6)", "--time=1s");
  EXPECT_EQ(hanging.exit_code, 2);
  EXPECT_TRUE(hanging.err.contains("compared nothing: no case has finished")) << hanging.err;
  const Completed failing = fuzz_backend(folder, name, "raise MemoryError('no registers')");
  EXPECT_NE(failing.exit_code, 0);
  EXPECT_TRUE(failing.err.contains("compared nothing: in 2 cases")) << failing.err;
}

}  // namespace
}  // namespace stalemate
