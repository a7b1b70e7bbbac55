"""How calls fail."""

import enum


class Status(enum.IntEnum):
    """The library's status codes. slotwise/status.h says what to do about each."""

    OK = 0
    INVALID_ARGUMENT = 1
    INVALID_STATE = 2
    CAPACITY_EXCEEDED = 3
    UNSUPPORTED = 4
    OUT_OF_MEMORY = 5
    LIMIT_EXCEEDED = 6
    IO_ERROR = 7
    CORRUPT = 8
    INCOMPATIBLE = 9
    UNSAFE_PLAN = 10
    DOES_NOT_FIT = 11
    NOT_FOUND = 12
    BUSY = 13
    STALE = 14
    DEVICE_ERROR = 15
    UNAVAILABLE = 16


def printable(text: str) -> str:
    """Messages quote names from the input, which must not steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Error(Exception):
    """Any refusal. `message` quotes names as they are; `str()` escapes what cannot be printed."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return printable(self.message)

    def __reduce__(self) -> tuple[type["Error"], tuple[Status, str]]:
        return type(self), (self.status, self.message)


class InvalidInputError(Error, ValueError):
    """An argument or a file's content is wrong, or passes a limit."""


class UnsupportedError(Error):
    """The request is valid, but Slotwise or this machine cannot serve it."""


class UnsafePlanError(Error):
    """Buffers that may be live together share bytes."""


class DoesNotFitError(Error):
    """No heap was found within the capacity, or the total is over the budget."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has too little memory."""


class InputWarning(UserWarning):
    """The input was read, but something in it looks wrong."""


_CLASSES: dict[Status, type[Error]] = {
    Status.INVALID_ARGUMENT: InvalidInputError,
    Status.CAPACITY_EXCEEDED: InvalidInputError,
    Status.LIMIT_EXCEEDED: InvalidInputError,
    Status.CORRUPT: InvalidInputError,
    Status.INCOMPATIBLE: InvalidInputError,
    Status.NOT_FOUND: InvalidInputError,
    Status.UNSUPPORTED: UnsupportedError,
    Status.UNAVAILABLE: UnsupportedError,
    Status.UNSAFE_PLAN: UnsafePlanError,
    Status.DOES_NOT_FIT: DoesNotFitError,
    Status.IO_ERROR: FileError,
    Status.OUT_OF_MEMORY: OutOfMemoryError,
}


def failure(status: Status, message: str) -> Error:
    return _CLASSES.get(status, Error)(status, message)


def invalid(message: str) -> Error:
    return failure(Status.INVALID_ARGUMENT, message)
