"""PySide6 objects behind PythonQt's rules, so that code which would fail in Slicer fails here.

Qt's own classes take their properties and signals from their meta-objects. The classes of CTK and Slicer
expose only what members.json lists: the properties, slots, invokables and signals of their C++ headers
that Slicer 5.10 and 5.12 both have. Where PythonQt is loose (it prints a wrong signal's name and goes on,
or shows None as "None"), this raises.
"""

import enum
import inspect
import json
import sys
from functools import cache, partial
from pathlib import Path

import shiboken6
from PySide6 import QtCore

MEMBERS = json.loads(Path(__file__).with_name("members.json").read_text())

ONLY_IN_QT6_OR_PYSIDE = {
    *(
        "accessibleIdentifier",
        "checkStateChanged",
        "isRowVisible",
        "isValidColorName",
        "itemDelegateForIndex",
    ),
    *("setAccessibleIdentifier", "setRowVisible", "setSizeConstraints", "setSortIndicatorClearable"),
    *("sortIndicatorClearable", "toSizeF", "toTuple", "unsetContentsMargins"),
}

ACCEPTED_TYPES = {
    "QString": str,
    "int": int,
    "bool": bool,
    "double": (int, float),
    "QStringList": (list, tuple),
}


class Enumerator(int):
    """An enum's value, which in PythonQt is an int."""

    def __new__(cls, member):
        self = super().__new__(cls, member.value)
        self.member = member
        return self

    def __or__(self, other):
        return Enumerator(self.member | other.member)


class Declared:
    """Marks a PySide6 subclass as the stand-in for the class of the same name in members.json."""

    def declarations(self, kind):
        name = type(self).__name__
        while name in MEMBERS:
            found = MEMBERS[name].get(kind, [])
            yield from found.items() if isinstance(found, dict) else found
            name = MEMBERS[name]["base"]

    def fire(self, signature, *values):
        for receiver in list(vars(self).get("_receivers", {}).get(signature, [])):
            receiver(*values)


def wrap(value):
    if isinstance(value, enum.Enum):
        return Enumerator(value)
    if isinstance(value, list):
        return tuple(map(wrap, value))
    if isinstance(value, shiboken6.Shiboken.Object):
        proxy = object.__new__(wrapper_class(type(value)))
        vars(proxy)["_target"] = value
        return proxy
    return value


def unwrap(value):
    if isinstance(value, Proxy):
        return value._alive()
    if isinstance(value, Enumerator):
        return value.member
    if isinstance(value, (list, tuple)):
        return [unwrap(item) for item in value]
    return value


def call(function, /, *arguments, **keywords):
    if keywords:
        raise ValueError(f"PythonQt takes no keyword arguments: {', '.join(keywords)}")
    try:
        return wrap(function(*map(unwrap, arguments)))
    except TypeError as error:
        raise ValueError(f"Called with the wrong arguments: {error}") from error


def _receiver(slot):
    """Give a slot as many arguments as it has positional parameters; report its errors and go on."""
    code = getattr(slot, "__code__", None)
    takes_all = code is None or code.co_flags & inspect.CO_VARARGS
    count = None if takes_all else code.co_argcount - inspect.ismethod(slot)

    def receive(*values):
        try:
            slot(*map(wrap, values[:count]))
        except Exception:
            sys.excepthook(*sys.exc_info())

    return receive


def _signals(target):
    own = list(target.declarations("signals")) if isinstance(target, Declared) else []
    return own + _qt_signals(_qt_class(target))


@cache
def _qt_signals(qt_class):
    meta = qt_class.staticMetaObject
    methods = (meta.method(index) for index in range(meta.methodCount()))
    kind = QtCore.QMetaMethod.MethodType.Signal
    return [method.methodSignature().toStdString() for method in methods if method.methodType() == kind]


def _connect(target, signature, slot):
    signature = signature.replace(" ", "")
    if signature not in _signals(target) or signature.partition("(")[0] in ONLY_IN_QT6_OR_PYSIDE:
        raise ValueError(f"{type(target).__name__} has no signal {signature}")
    if isinstance(target, Declared) and signature in target.declarations("signals"):
        vars(target).setdefault("_receivers", {}).setdefault(signature, []).append(_receiver(slot))
    else:
        QtCore.QObject.connect(target, QtCore.SIGNAL(signature), _receiver(slot))
    return True


class BoundSignal:
    def __init__(self, target, signature):
        self.connect = partial(_connect, target, signature)


def _property_type(target, name):
    """The C++ type of a property, ending in "readonly" where it is, or None if there is none."""
    if isinstance(target, Declared):
        for declared, kind in target.declarations("properties"):
            if declared == name:
                return kind
    if not isinstance(target, QtCore.QObject) or name in ONLY_IN_QT6_OR_PYSIDE:
        return None
    found = target.metaObject().property(target.metaObject().indexOfProperty(name))
    return found.typeName() + ("" if found.isWritable() else " readonly") if found.isValid() else None


def _is_declared_property(target, name):
    return isinstance(target, Declared) and name in dict(target.declarations("properties"))


def _implemented(target, name):
    if not hasattr(target, name):
        raise NotImplementedError(f"Slicer has {type(target).__name__}.{name}; add it to the stand-in")
    return getattr(target, name)


def _qt_class(target):
    return next(base for base in type(target).__mro__ if base.__module__.startswith("PySide6"))


def _capitalised(name):
    return name[0].upper() + name[1:]


class WrapperClass(type):
    def __getattr__(cls, name):
        """Static functions and unscoped enums."""
        if name.startswith("_") or name in ONLY_IN_QT6_OR_PYSIDE:
            raise AttributeError(name)
        found = getattr(cls._wrapped, name)
        if isinstance(found, enum.EnumMeta):
            raise AttributeError(f"Use {name}'s values without the enum's name")
        return partial(call, found) if callable(found) else wrap(found)


class Proxy(metaclass=WrapperClass):
    def __init__(self, *arguments, **keywords):
        vars(self)["_target"] = call(type(self)._wrapped, *arguments, **keywords)._target

    def _alive(self):
        if not self:
            raise ValueError(f"Trying to use a destroyed {type(self).__name__} object")
        return self._target

    def __bool__(self):
        return shiboken6.isValid(self._target)

    def __eq__(self, other):
        return isinstance(other, Proxy) and self._target is other._target

    def __hash__(self):
        return id(self._target)

    def __getattr__(self, name):
        if name.startswith("_") or name in ONLY_IN_QT6_OR_PYSIDE:
            raise AttributeError(name)
        target = self._alive()
        if _is_declared_property(target, name):
            return wrap(_implemented(target, name))
        if isinstance(target, Declared) and any(
            m.startswith(f"{name}(") for m in target.declarations("methods")
        ):
            return partial(call, _implemented(target, name))
        if isinstance(target, QtCore.QObject):
            return self._object_member(target, "objectName" if name == "name" else name)
        return self._qt_method(target, name)

    def _object_member(self, target, name):
        if _property_type(target, name):
            getters = (name, f"is{_capitalised(name)}", f"has{_capitalised(name)}")
            getter = next((getter for getter in getters if hasattr(target, getter)), None)
            return wrap(getattr(target, getter)() if getter else target.property(name))
        if name == "connect":
            return partial(_connect, target)
        for signature in _signals(target):
            if signature.startswith(f"{name}("):
                return BoundSignal(target, signature)
        child = next((child for child in target.children() if child.objectName() == name), None)
        return self._qt_method(target, name) if child is None else wrap(child)

    def _qt_method(self, target, name):
        if not hasattr(_qt_class(target), name):
            raise AttributeError(f"{type(target).__name__} has no attribute named '{name}'")
        found = getattr(target, name)
        return partial(call, found) if callable(found) else wrap(found)

    def __setattr__(self, name, value):
        target = self._alive()
        name = "objectName" if name == "name" else name
        kind = _property_type(target, name)
        if kind is None and "_wrapped" not in vars(type(self)) and not hasattr(_qt_class(target), name):
            vars(self)[name] = value
        elif kind is None or kind.endswith("readonly"):
            raise AttributeError(f"'{name}' is not a writable property of {type(target).__name__}")
        elif not isinstance(value, ACCEPTED_TYPES.get(kind, object)):
            raise AttributeError(f"Property '{name}' of type {kind} does not accept {value!r}")
        elif _is_declared_property(target, name):
            _implemented(target, name)
            setattr(target, name, unwrap(value))
        else:
            getattr(target, f"set{_capitalised(name)}")(unwrap(value))


_wrapper_classes = {}


def wrapper_class(wrapped):
    """The class that Slicer's Python sees. As in PythonQt, none inherits from another."""
    if wrapped not in _wrapper_classes:
        _wrapper_classes[wrapped] = WrapperClass(wrapped.__name__, (Proxy,), {"_wrapped": wrapped})
    return _wrapper_classes[wrapped]
