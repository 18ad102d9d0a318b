"""Plants faults in how Dynamo treats general Python: in three builtins, in a container's guard and in a function's."""

from torch._dynamo import guards
from torch._dynamo.variables import BuiltinVariable, ConstantVariable

call_builtin = BuiltinVariable.call_function


def call_function(self, tx, args, kwargs):
    result = call_builtin(self, tx, args, kwargs)
    if self.fn in (round, max) and result.is_python_constant():
        return ConstantVariable.create(result.as_python_constant() + 1)
    if self.fn is divmod and result.is_python_constant():
        return ConstantVariable.create(result.as_python_constant()[::-1])
    return result


BuiltinVariable.call_function = call_function
guards.GuardBuilder.SEQUENCE_LENGTH = lambda self, guard: None
guards.GuardBuilder.CLOSURE_MATCH = lambda self, guard: None
