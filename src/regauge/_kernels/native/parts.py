"""`Part`: named numbers and arrays that Python and compiled code both read and change in place.

    class Average(Part):
        count: int
        mean: Floats = array("slot")

    average = Average(slot=3)      # each named axis gets its size
    average.mean[0] += 1.0         # the same in a kernel

A field is a float, an int, a bool, a NamedTuple of those, an array, or another Part. A part and all
that it holds lie in one block of memory, and a kernel gets only its address. So a call costs the
same whatever the part holds, and a copy is one `memcpy`. The block starts with a header of 8-byte
words: one for each number, and for each array its distance from that word and its shape.
"""

import math
from annotationlib import get_annotations
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from regauge._kernels.native import part_types

type Values = dict[str, Any]

_RESERVED = ("address", "fields", "floats", "lasting", "size", "sizes", "views", "words")
_LINE = 8  # words in a cache line


class _Field:
    """A descriptor for the `size` words of the header from `at` on."""

    at, size = 0, 1
    lasting = True
    compiled_as: Any

    def __get__(self, part: Part, owner: object = None) -> Any:
        raise NotImplementedError


class _Number(_Field):
    def __init__(self, kind: type) -> None:
        self.kind, self.compiled_as = kind, part_types.number(kind)

    def __get__(self, part: Part, owner: object = None) -> Any:
        if self.kind is float:
            return part.floats[self.at]
        return self.kind(part.words[self.at])

    def __set__(self, part: Part, value: Any) -> None:
        (part.floats if self.kind is float else part.words)[self.at] = value


class _Numbers(_Field):
    def __init__(self, kind: Any) -> None:
        self.kind, self.size = kind, len(kind._fields)
        self.kinds = list(get_annotations(kind).values())
        self.compiled_as = part_types.numbers(kind, self.kinds)

    def __get__(self, part: Part, owner: object = None) -> Any:
        return self.kind._make(
            (part.floats if kind is float else part.words)[at]
            for at, kind in enumerate(self.kinds, self.at)
        )

    def __set__(self, part: Part, values: Any) -> None:
        values = self.kind(**values) if isinstance(values, Mapping) else values
        for at, (kind, value) in enumerate(zip(self.kinds, values, strict=True), self.at):
            (part.floats if kind is float else part.words)[at] = value


@dataclass
class _Array(_Field):
    axes: tuple[str | int, ...]
    dtype: Any
    fill: float
    lasting: bool

    def __post_init__(self) -> None:
        self.size, self.compiled_as = 1 + len(self.axes), part_types.array(self.dtype, self.axes)

    def __get__(self, part: Part, owner: object = None) -> Any:
        if (view := part.views.get(self.at)) is None:
            distance, *shape = part.words[self.at : self.at + self.size].tolist()
            view = np.ndarray(shape, self.dtype, part.words, 8 * (self.at + distance))
            part.views[self.at] = view
        return view

    def __set__(self, part: Part, values: Any) -> None:
        self.__get__(part)[...] = values

    def index(self, where: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(where.get(str(axis), slice(None)) for axis in self.axes)


class _Inner(_Field):
    def __init__(self, name: str, kind: type[Part]) -> None:
        self.name, self.kind, self.size, self.lasting = name, kind, kind.size, kind.lasting
        self.compiled_as = part_types.PartType(kind)

    def __get__(self, part: Part, owner: object = None) -> Any:
        inner = vars(part)[self.name] = self.kind.over(part.words[self.at :], part.sizes)
        return inner


def array(*axes: str | int, dtype: type = float, fill: float = 0, lasting: bool = True) -> Any:
    """Declare an array. One that is not `lasting` is scratch: it is neither saved nor copied."""
    return _Array(axes, np.dtype(dtype), fill, lasting)


class Part:
    """See the module. A subclass with `lasting=False` is not saved."""

    fields: ClassVar[dict[str, Any]]
    size: ClassVar[int]
    lasting: ClassVar[bool]

    def __init_subclass__(cls, lasting: bool = True) -> None:
        cls.fields, cls.size, cls.lasting = {}, 0, lasting
        for name, kind in get_annotations(cls).items():
            if hasattr(Part, name) or name in _RESERVED:
                raise TypeError(f"{name} belongs to every Part. Rename the field.")
            field = vars(cls).get(name)
            if field is None and issubclass(kind, Part):
                field = _Inner(name, kind)
            elif field is None:
                field = _Numbers(kind) if issubclass(kind, tuple) else _Number(kind)
            field.at, cls.fields[name] = cls.size, field
            cls.size += field.size
            setattr(cls, name, field)
        part_types.register(cls)

    def __init__(self, **sizes: int) -> None:
        """All zero, but for the arrays that declare another `fill`."""
        layout = self._layout(sizes)
        self._attach(_aligned(layout.total), sizes)
        self.words[: self.size] = layout.header
        for at, field in layout.filled:
            field.__set__(Part.over(self.words[at:], sizes), field.fill)

    @classmethod
    def _layout(cls: Any, sizes: dict[str, int]) -> _Layout:
        return _lay_out(cls, tuple(sizes.items()))

    def _attach(self, words: Any, sizes: dict[str, int]) -> None:
        self.words, self.floats, self.sizes = words, words.view(float), sizes
        self.views: dict[int, Any] = {}  # of its arrays, by their place in the header
        self.address: int = words.ctypes.data

    @classmethod
    def over(cls, words: Any, sizes: dict[str, int]) -> Self:
        """The part whose header starts these words."""
        part = cls.__new__(cls)
        part._attach(words, sizes)
        return part

    @classmethod
    def _from_words(cls, lasting: Any, sizes: dict[str, int]) -> Self:
        words = _aligned(cls._layout(sizes).total)
        words[: len(lasting)] = lasting
        return cls.over(words, sizes)

    def __reduce__(self) -> Any:
        """Only a part that is not inside another can be pickled or copied."""
        return self._from_words, (self.words[: self._layout(self.sizes).lasting], self.sizes)

    def __deepcopy__(self, memo: object) -> Self:
        return self._from_words(*self.__reduce__()[1])

    def values(self, **where: Any) -> Values:
        """All that lasts, by name. `where` has an index for each axis that is not taken whole."""
        values = {}
        for name, field in self.fields.items():
            if field.lasting:
                value = getattr(self, name)
                if isinstance(field, _Array):
                    value = value[field.index(where)]
                elif isinstance(field, _Inner):
                    value = value.values(**where)
                elif isinstance(field, _Numbers):
                    value = value._asdict()
                values[name] = value
        return values

    def assign(self, values: Values, **where: Any) -> None:
        """The reverse of `values`. A field that they lack stays as it is."""
        for name, value in values.items():
            field = self.fields.get(name)
            if field is None:
                raise ValueError(f"it has a {name!r}, which is not known here")
            if isinstance(field, _Inner):
                getattr(self, name).assign(value, **where)
            elif isinstance(field, _Array):
                target, index = getattr(self, name), field.index(where)
                if np.shape(value) != target[index].shape:
                    raise ValueError(f"its {name!r} has the wrong shape")
                target[index] = value
            else:
                setattr(self, name, value)


class Parts[P: Part](tuple[P, ...]):
    """Some parts of one kind. A kernel can take their `len`, and each by its position."""

    def __new__(cls, kind: type[P], parts: Any = ()) -> Self:
        self = super().__new__(cls, parts)
        self.kind, self._addresses = kind, np.array([len(self), *(p.address for p in self)], int)
        self.address = self._addresses.ctypes.data
        return self

    def __reduce__(self) -> Any:
        return Parts, (self.kind, tuple(self))

    kind: type[P]
    address: int
    _addresses: Any


part_types.register_sequence(Parts)


class _Layout(NamedTuple):
    header: Any
    lasting: int  # the words before the scratch arrays
    total: int
    filled: list[tuple[int, _Array]]  # with the word at which the part that has each starts


def _arrays(kind: type[Part], start: int, lasting: bool) -> Iterator[tuple[bool, int, _Array]]:
    for field in kind.fields.values():
        if isinstance(field, _Array):
            yield lasting and field.lasting, start, field
        elif isinstance(field, _Inner):
            yield from _arrays(field.kind, start + field.at, lasting and field.lasting)


@lru_cache(64)
def _lay_out(kind: Any, sizes: tuple[tuple[str, int], ...]) -> _Layout:
    """Each array starts on a cache line. The scratch ones come last, where no copy touches them."""
    size_of: dict[Any, int] = dict(sizes)
    header, end, copied, filled = np.zeros(kind.size, int), kind.size, kind.size, []
    for lasting, start, field in sorted(_arrays(kind, 0, True), key=lambda each: not each[0]):
        shape = [axis if isinstance(axis, int) else size_of[axis] for axis in field.axes]
        at, end = start + field.at, end + -end % _LINE
        header[at : at + field.size] = end - at, *shape
        end += -(-math.prod(shape) * field.dtype.itemsize // 8)
        copied = end if lasting else copied
        if field.fill:
            filled.append((start, field))
    return _Layout(header, copied, end, filled)


def _aligned(n_words: int) -> Any:
    """Zeros that start on a cache line. The system gives them pages only once they are used."""
    words = np.zeros(n_words + _LINE, np.int64)
    start = -words.ctypes.data // 8 % _LINE
    return words[start : start + n_words]
