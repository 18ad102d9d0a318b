"""Runs a user's script eagerly, and gives a case for each function that it compiles: see fuzz/check/script.hpp."""

import functools
from typing import Any

import torch

from .channel import Fields
from .model_recording import as_bytes
from .opening import tensors_in
from .recording import short_name
from .scaffold import run_script

# A benchmark's loop would only repeat what its first calls show.
MOST_STEPS = 24


def _contexts() -> list[Fields]:
    values = {}
    for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
        values["autocast"] = short_name(torch.get_autocast_dtype(device))
    if torch.is_inference_mode_enabled():
        values["inference_mode"] = "on"
    elif not torch.is_grad_enabled():
        values["grad_mode"] = "off"
    return [{"knob": knob, "value": value} for knob, value in values.items()]


class _Cases:
    def __init__(self) -> None:
        self.by_name: dict[str, Fields] = {}
        self._usual_config = torch._inductor.config.get_config_copy()
        self._default_dtype: dict[str, torch.dtype] = {}

    def note_call(self, name: str, options: Fields, model: object, number: int, result: object) -> None:
        if name not in self.by_name:
            self.by_name[name] = {"name": name, "options": self._options(options), "history": []}
            self.by_name[name]["is_module"] = isinstance(model, torch.nn.Module)
        history = self.by_name[name]["history"]
        if len(history) >= MOST_STEPS:
            return
        # The script may leave another default behind than the one that its first call saw.
        if self._default_dtype.get(name) != torch.get_default_dtype():
            self._default_dtype[name] = torch.get_default_dtype()
            history.append({"set_knob": {"knob": "default_dtype", "value": short_name(torch.get_default_dtype())}})
        call = {"call": {"contexts": _contexts(), "variations": [{"script_call": {"number": number}}]}}
        history.append(call)
        for output in tensors_in(result):
            if output.grad_fn is not None:
                output.register_hook(functools.partial(self._note_backward, history, call))

    def _options(self, given: Fields) -> Fields:
        config = torch._inductor.config.get_config_copy()
        changed = {name: value for name, value in config.items() if value != self._usual_config.get(name)}
        inductor = changed | {name.replace("-", "_"): value for name, value in (given.get("options") or {}).items()}
        backend = given.get("backend") or "inductor"
        return {
            "backend": backend if isinstance(backend, str) else "",
            "dynamic": given.get("dynamic"),
            "fullgraph": bool(given.get("fullgraph")),
            "mode": given.get("mode") or "",
            "inductor": {name: value for name, value in inductor.items() if isinstance(value, (bool, int, float))},
        }

    @staticmethod
    def _note_backward(history: list[Fields], call: Fields, _gradient: object) -> None:
        place = history.index(call) + 1
        if history[place : place + 1] != [{"backward": {}}]:
            history.insert(place, {"backward": {}})


def describe_script(observe: Any, load_file: Any) -> None:
    cases = _Cases()
    run_script(load_file, cases.note_call)
    with observe(0):
        pass
    observe.record({"compiled": as_bytes(list(cases.by_name.values()))})
