#include "corpus/validation/state.hpp"

#include <algorithm>

#include "corpus/ir/walk.hpp"
#include "corpus/operators/layers.hpp"
#include "corpus/tables/knobs.hpp"
#include "corpus/validation/operands.hpp"

namespace stalemate::validation {
namespace {

bool suits_layout(const TensorSpec& tensor) {
  switch (tensor.layout) {
    case Layout::transposed:
      return tensor.shape.size() >= 2;
    case Layout::sliced:
    case Layout::expanded:
      return !tensor.shape.empty();
    case Layout::channels_last:
      return tensor.shape.size() == 4;
    case Layout::conjugate:
      return kComplex.contains(tensor.dtype);
    case Layout::contiguous:
    case Layout::offset:
      break;
  }
  return true;
}

void check_tensor(const TensorSpec& tensor, const Trail& at) {
  const auto rank = std::ssize(tensor.shape);
  check_shape(tensor.shape, at / "shape");
  require(!tensor.values.empty(), at / "values", "a tensor needs at least one value");
  require(suits_layout(tensor), at / "layout", "it does not suit a {} tensor of rank {}", name_of(tensor.dtype), rank);
  require(!tensor.requires_grad || (kFloats | kComplex).contains(tensor.dtype), at / "requires_grad",
          "{} has no gradient", name_of(tensor.dtype));
  check_each(tensor.marks, at / "marks", [&](const Mark& mark, const Trail& mark_at) {
    require(mark.dim >= 0 && mark.dim < rank, mark_at, "a tensor of rank {} has no dimension {}", rank, mark.dim);
  });
}

const Knob& knob_of(const SetKnob& setting, const Trail& at) {
  const Knob* knob = find_knob(setting.knob);
  require(knob != nullptr, at, "there is no knob {:.60?}", setting.knob);
  require(find_value(*knob, setting.value) != nullptr, at, "{} has no value {:.60?}", knob->name, setting.value);
  return *knob;
}

}  // namespace

void check_shape(const Ints& shape, const Trail& at) {
  std::int64_t elements = 1;
  const auto check_size = [&](std::int64_t size, const Trail& size_at) {
    check_range(size, 0, kMaxElements, size_at);
    elements *= std::max<std::int64_t>(size, 1);
    require(elements <= kMaxElements, at, "it is over the limit of {} elements", kMaxElements);
  };
  check_each(shape, at, check_size, kMaxRank);
}

void check_data(const Argument& data, const Trail& at) {
  if (const auto* tensor = std::get_if<TensorSpec>(&data)) check_tensor(*tensor, at / TensorSpec::tag);
  if (const auto* container = std::get_if<Container>(&data)) {
    require(!container->items.empty(), at, "a container needs at least one item");
    check_count(container->items.size(), kMaxItems, at);
  }
}

void check_slot_value(const Slot& slot, const Argument& value, const Trail& at) {
  require(!is_any<Same, Overlap, Ref>(value), at, "only a call can pass this");
  check_data(value, at);
  if (const auto* layer = std::get_if<Layer>(&value)) {
    require(find_layer_type(layer->type) != nullptr, at, "there is no layer {:.60?}", layer->type);
    check_range(layer->size, 1, kMaxLayerSize, at / Layer::tag / "size");
    check_keywords(layer->keywords, layer->operands.size(), at / Layer::tag / "keywords");
    check_each(layer->operands, at / Layer::tag / "operands", [](const Operand& operand, const Trail& operand_at) {
      require(!is_any<Ref, Refs>(operand), operand_at, "a layer is made from literals");
      check_literal(operand, operand_at);
    });
  }
  const auto* tensor = std::get_if<TensorSpec>(&value);
  require(slot.place != Place::parameter || (tensor != nullptr && kFloats.contains(tensor->dtype)), at,
          "a parameter holds a floating tensor");
  require(slot.place != Place::buffer || tensor != nullptr, at, "a buffer holds a tensor");
  require(slot.place != Place::submodule || is_any<Layer>(value), at, "a submodule holds a layer");
  require(is_any<AutocastObject>(value) == is_any<AutocastObject>(slot.initial), at,
          "a slot holds an autocast object always or never");
}

const Slot& slot_named(const Program& program, const Name& name, const Trail& at) {
  const Slot* slot = find_slot(program, name);
  require(slot != nullptr, at, "there is no slot {:.60?}", name);
  return *slot;
}

void check_setter(const SetKnob& setting, const Trail& at) {
  require(!knob_of(setting, at).setter.empty(), at, "{} can only be a context", setting.knob);
}

void check_context(const Program& program, const SetKnob& setting, const Trail& at) {
  if (names_autocast_object(setting)) {
    require(is_any<AutocastObject>(slot_named(program, setting.value, at).initial), at, "{} holds no autocast object",
            setting.value);
  } else {
    require(!knob_of(setting, at).context.empty(), at, "{} cannot be a context", setting.knob);
  }
}

}  // namespace stalemate::validation
