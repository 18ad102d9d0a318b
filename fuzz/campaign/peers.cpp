#include "fuzz/campaign/peers.hpp"

#include "corpus/errors.hpp"
#include "fuzz/campaign/folder.hpp"
#include "fuzz/campaign/target_name.hpp"
#include "fuzz/versions/recheck.hpp"
#include "harness/os/folders.hpp"
#include "reports/storage/campaign_report.hpp"
#include "reports/storage/finding_store.hpp"

namespace stalemate {
namespace fs = std::filesystem;
namespace {

bool has_target_of(const fs::path& campaign, const Summary& own) {
  try {
    const std::optional<Summary> summary = load_summary(campaign);
    return summary && can_pool(*summary, own);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Peers::News Peers::look(const Summary& own) {
  std::vector<fs::path> campaigns = shard_folders(shared_);
  campaigns.push_back(shared_);
  News news;
  for (const fs::path& campaign : campaigns) {
    if (campaign == own_ || !has_target_of(campaign, own)) continue;
    news.campaigns.push_back(campaign);
    add_findings(campaign, own, news);
  }
  return news;
}

// One that cannot be read now, or that its shard has yet to recheck, is tried again at the next look.
void Peers::add_findings(const fs::path& campaign, const Summary& own, News& news) {
  for (const fs::path& folder : entries_of(campaign / "findings")) {
    if (given_.contains(folder.filename())) continue;
    try {
      FindingReport report = load_finding(folder);
      if (report.finding.fixed || !is_checked_on(report.finding, own.target)) continue;
      given_.insert(folder.filename());
      news.findings.push_back(std::move(report));
    } catch (const InputError&) {
      continue;
    }
  }
}

}  // namespace stalemate
