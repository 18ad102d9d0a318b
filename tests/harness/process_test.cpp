#include "harness/os/process.hpp"

#include <csignal>
#include <system_error>

#include <gtest/gtest.h>

#include "corpus/storage/files.hpp"
#include "harness/os/file_lock.hpp"
#include "tests/support/binary.hpp"

namespace stalemate {
namespace {

TEST(Process, PassesWordsAndVariablesAsTheyAre) {
  const Completed run =
      run_program({"sh", "-c", R"(printf '%s|%s' "$0" "$WORD"; echo no >&2; exit 7)", "a 'b' $c;"}, {"WORD=x=y"});
  EXPECT_EQ(run.out, "a 'b' $c;|x=y");
  EXPECT_EQ(run.err, "no\n");
  EXPECT_EQ(run.exit_code, 7);
}

TEST(Process, ThrowsForWhatCannotBeStarted) {
  const ScratchFolder folder;
  write_file(folder / "text", "");
  EXPECT_THROW(Process({.words = {"no-such-program"}}), std::system_error);
  EXPECT_THROW(Process({.words = {folder / "text"}}), std::system_error);
  EXPECT_THROW(Process({.words = {"true"}, .output = folder / "missing/log"}), std::system_error);
}

TEST(Process, ReportsTheSignalThatEndedIt) {
  Process sleeper({.words = {"sleep", "600"}, .group = Group::own_session});
  EXPECT_FALSE(sleeper.poll());
  sleeper.send(SIGTERM);
  EXPECT_EQ(sleeper.wait().signal, SIGTERM);
  EXPECT_LT(sleeper.wait().code, 0);
}

TEST(FileLock, StaysWithAProgramThatWasGivenIt) {
  const ScratchFolder folder;
  std::optional<Process> heir;
  {
    FileLock first(folder / "new/lock");
    first.lock();
    heir.emplace(Launch{.words = {"sleep", "600"}, .descriptors = {first.descriptor()}});
  }
  EXPECT_FALSE(FileLock(folder / "new/lock").try_lock());
  heir.reset();
  EXPECT_TRUE(FileLock(folder / "new/lock").try_lock());
}

}  // namespace
}  // namespace stalemate
