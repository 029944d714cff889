"""How numba compiles a `Part`: as a pointer to its header."""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    typeof_impl,
    unbox,
)

_WORD = ir.IntType(64)


class _Address(types.Type):  # type: ignore[misc]
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"{type(self).__name__}({kind.__module__}.{kind.__name__})")


class PartType(_Address):
    pass


class _SequenceType(_Address):
    """It points to the number of parts, which their addresses follow."""


def number(kind: type) -> Any:
    return {float: types.float64, int: types.int64, bool: types.boolean}[kind]


def numbers(kind: type, kinds: list[type]) -> Any:
    if bool in kinds:
        raise TypeError(f"In a Part, a {kind.__name__} can hold only floats and ints.")
    return types.BaseTuple.from_types([number(each) for each in kinds], kind)


def array(dtype: Any, axes: tuple[Any, ...]) -> Any:
    return types.Array(numba.from_dtype(dtype), len(axes), "C")


def register(kind: type) -> None:
    compiled_as = PartType(kind)
    typeof_impl.register(kind)(lambda part, _: compiled_as)


def register_sequence(kind: type) -> None:
    typeof_impl.register(kind)(lambda parts, _: _SequenceType(parts.kind))


def _unbox(kind: Any, value: Any, c: Any) -> Any:
    # The attribute's name is made once. Made in each call, it would cost a tenth of a narrow row.
    module = c.builder.module
    name = cgutils.add_global_variable(module, c.pyapi.pyobj, module.get_unique_name("name"))
    name.linkage, name.initializer = "internal", c.pyapi.pyobj(None)
    with cgutils.if_unlikely(c.builder, cgutils.is_null(c.builder, c.builder.load(name))):
        text = c.context.insert_const_string(module, "address")
        c.builder.store(c.pyapi.string_from_string(text), name)
    address = c.pyapi.object_getattr(value, c.builder.load(name))
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


for _each in PartType, _SequenceType:
    register_model(_each)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _WORD.as_pointer()))
    unbox(_each)(_unbox)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = PartType

    def generic_resolve(self, part: PartType, name: str) -> Any:
        return part.kind.fields[name].compiled_as if name in part.kind.fields else None


def _word(builder: Any, pointer: Any, at: Any) -> Any:
    return builder.gep(pointer, [_WORD(at) if isinstance(at, int) else at], inbounds=True)


def _constant(builder: Any, pointer: Any, at: int) -> Any:
    """A word that no kernel writes, so that a loop need not load it again after each store."""
    value = builder.load(_word(builder, pointer, at))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(PartType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, part: PartType, header: Any, name: str) -> Any:
    field = part.kind.fields[name]
    kind, pointer = field.compiled_as, _word(builder, header, field.at)
    if isinstance(kind, PartType):
        return pointer
    if kind == types.boolean:
        return builder.icmp_signed("!=", builder.load(pointer), _WORD(0))
    if not isinstance(kind, types.Array):
        return builder.load(builder.bitcast(pointer, context.get_value_type(kind).as_pointer()))
    shape = [_constant(builder, pointer, 1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(field.dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(kind)(context, builder)
    data = builder.bitcast(_word(builder, pointer, _constant(builder, pointer, 0)), view.data.type)
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return view._getvalue()


@lower_setattr_generic(PartType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    field = signature.args[0].kind.fields[name]
    if isinstance(field.compiled_as, PartType | types.Array):
        raise TypeError(f"{name} cannot be replaced. Change what it holds.")
    value = context.cast(builder, args[1], signature.args[1], field.compiled_as)
    if field.compiled_as == types.boolean:
        value = builder.zext(value, _WORD)
    builder.store(
        value, builder.bitcast(_word(builder, args[0], field.at), value.type.as_pointer())
    )


def _type_of_len(parts: Any) -> Any:
    return types.int64 if isinstance(parts, _SequenceType) else None


def _type_of_item(parts: Any, at: Any) -> Any:
    return PartType(parts.kind) if isinstance(parts, _SequenceType) else None


def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    at = builder.add(context.cast(builder, args[1], signature.args[1], types.int64), _WORD(1))
    return builder.inttoptr(builder.load(_word(builder, args[0], at)), _WORD.as_pointer())


type_callable(len)(lambda _: _type_of_len)
lower_builtin(len, _SequenceType)(lambda context, builder, _, args: builder.load(args[0]))
type_callable(operator.getitem)(lambda _: _type_of_item)
lower_builtin(operator.getitem, _SequenceType, types.Integer)(_item)
