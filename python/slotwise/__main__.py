"""The command line: this process becomes the native program."""

import os
import signal
import sys

from ._library import FOLDER


def main() -> None:
    # Python ignores these two, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(os.path.join(FOLDER, "slotwise"), ["slotwise", *sys.argv[1:]])


if __name__ == "__main__":
    main()
