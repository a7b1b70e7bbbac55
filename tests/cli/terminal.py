import os
import pty
import subprocess


def on_terminal(cli, *args, until=None):
    """What the command shows on a pseudo-terminal. It is stopped once it has shown `until`."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([cli.path, *args], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
                if until is not None and until.encode() in output:
                    process.kill()
        except OSError:  # how Linux ends a terminal's output
            pass
    os.close(ours)
    return output.decode()  # strictly: what reaches a terminal is UTF-8
