#include "tests/support/deliveries.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <magic_enum/magic_enum.hpp>

#include "corpus/overloaded.hpp"
#include "harness/emitter/delivery.hpp"
#include "harness/emitter/source.hpp"

namespace stalemate {
namespace {

// Matrix products alone, which need no kernel.
constexpr std::string_view kAnyInputs = R"(
def f(x, pair, *, named, transposed):
    y = x @ pair[0] @ named["inner"][0]
    return {"first": y @ (x.T if transposed else x), "second": y @ x if pair[1] == 3 else y}

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("weight", torch.ones(2, 2))

    def forward(self, x, pair, *, named, transposed):
        return f(x @ self.weight, pair, named=named, transposed=transposed)

for model in (f, Net()):
    delivered = deliver(model)
    for start in (0, 5):
        x, y, z = (torch.arange(4.0).view(2, 2) + start + offset for offset in range(3))
        args, kwargs = (x, [y, 3]), {"named": {"inner": (z,)}, "transposed": True}
        torch.testing.assert_close(delivered(*args, **kwargs), model(*args, **kwargs), rtol=0, atol=0)
)";

}  // namespace

std::string verdicts_of(const Judgement& judgement) {
  std::vector<std::string_view> words;
  for (const StepVerdict& step : judgement) {
    words.push_back(std::visit(Overloaded{[](Agree) { return std::string_view("agree"); },
                                          [](Abstain abstention) { return magic_enum::enum_name(abstention.reason); },
                                          [](const Divergence& found) { return name_of(found.kind); }},
                               step.verdict));
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string trouble_with_any_inputs(Pool& pool, const CompileOptions& options) {
  const std::string body = fmt::format("{}{}{}", python_delivery(options), python_deliver_function(), kAnyInputs);
  const Script script{.parts = {imports_for(body) + body}};
  const Ending ending =
      pool.run({.scripts = {script}, .time_limit = std::chrono::minutes(5)}).observations.at(0).ending;
  if (const auto* error = std::get_if<RaisedError>(&ending)) return fmt::format("{}: {}", error->type, error->message);
  return std::holds_alternative<Finished>(ending) ? "" : "it did not finish";
}

}  // namespace stalemate
