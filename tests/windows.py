"""The ways in which Windows differs for files, pipes and signals, as patches to this process."""

import errno
import os
import select
import signal

import psutil

from regauge.monitor import disk
from regauge.monitor.feeds import growing_file

_O_BINARY = 1 << 30


def imitate(patch):
    _text_mode_and_errors(patch)
    for name in "replace", "rename", "unlink":
        patch.setattr(os, name, _unless_open(getattr(os, name)))
    patch.setattr(growing_file, "_MAY_STAY_OPEN", False)
    patch.setattr(select, "select", _not_a_socket)
    for name in "alarm", "setitimer", "SIGALRM", "SIGHUP", "SIGPIPE":
        patch.delattr(signal, name, raising=False)
    for name in "fchown", "fdatasync", "pread", "pwrite", "getuid":
        patch.delattr(os, name, raising=False)


def _text_mode_and_errors(patch):
    """A file that is opened without O_BINARY gets CR LF. No folder can be opened."""
    real_open, real_write, real_close, as_text = os.open, os.write, os.close, set()

    def open_(path, flags, *args, **options):
        if os.path.isdir(path):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        descriptor = real_open(path, flags & ~_O_BINARY, *args, **options)
        (as_text.discard if flags & _O_BINARY else as_text.add)(descriptor)
        return descriptor

    def write(descriptor, data):
        try:
            if descriptor not in as_text:
                return real_write(descriptor, data)
            real_write(descriptor, bytes(data).replace(b"\n", b"\r\n"))
            return len(data)
        except BrokenPipeError:
            raise OSError(errno.EINVAL, "Invalid argument") from None

    def close(descriptor):
        as_text.discard(descriptor)
        real_close(descriptor)

    patch.setattr(disk, "BINARY", _O_BINARY)
    for name, function in ("open", open_), ("write", write), ("close", close):
        patch.setattr(os, name, function)


def _unless_open(change):
    def guarded(*paths, **options):
        opened = {file.path for file in psutil.Process().open_files()}
        # Not for the files of pytest and filelock, which have other code for Windows.
        opened = {
            path for path in opened if path.startswith(os.getcwd()) and "filelock" not in path
        }
        if opened & set(map(os.path.realpath, paths)):
            raise PermissionError(errno.EACCES, "Access is denied", os.fspath(paths[0]))
        return change(*paths, **options)

    return guarded


def _not_a_socket(*_):
    raise OSError(10038, "An operation was attempted on something that is not a socket")
