"""Raising an error again, with the item, the field or the variable that caused it."""

from typing import NoReturn

REFUSALS = (TypeError, ValueError, OverflowError)  # the errors that bad arguments get


def raise_again(error: Exception, message: str) -> NoReturn:
    """Raise an error of the same type, with another message."""
    if type(error) not in REFUSALS:  # A subclass may take other arguments.
        raise error
    raise type(error)(message) from error
