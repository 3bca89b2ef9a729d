"""Exceptions for errors that the user can fix."""

import errno
import os

_DISK_FULL_MESSAGES = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")


class InputError(ValueError):
    """Invalid input. The message names the file, the row and the fix; commands exit with `exit_status`."""

    exit_status = 2


class NotBetterError(InputError):
    """A model was not published because it did not score higher than the live version."""

    exit_status = 3


class DivergedError(InputError):
    """A model's loss or scores are not finite."""


def is_disk_full_error(error: BaseException | None) -> bool:
    """Returns whether `error`, or an exception in its context chain, reports a full disk or an exceeded quota.

    TensorFlow, SQLite, HDF5 and XlsxWriter raise their own exception types without an `errno`, so the check is on
    the message.
    """
    if error is None or isinstance(error, InputError):
        return False
    return any(message in str(error) for message in _DISK_FULL_MESSAGES) or is_disk_full_error(error.__context__)


def check_at_least_one(option_name: str, value: int | None) -> None:
    """Raises `InputError` naming `option_name` if `value` is below 1. None, an omitted option, is valid."""
    if value is not None and value < 1:
        raise InputError(f"{option_name} must be at least 1, not {value}.")
