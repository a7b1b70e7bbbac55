"""Whatever goes wrong while a file is written, the earlier one stays whole and nothing else is left."""

import os
import resource
import signal
import stat
import subprocess
import sys

import pytest

EARLIER = b"earlier"
# SIGINT is to end Python as it ends the command.
SAVE = """
import signal, sys
sys.path.insert(0, sys.argv[1])
import slotwise
signal.signal(signal.SIGINT, signal.SIG_DFL)
try:
    slotwise.load(sys.argv[2]).save(sys.argv[4])
except slotwise.FileError as error:
    print(error, file=sys.stderr)
    sys.exit(2)"""


class Writer:
    """One of the ways to write a file, in a folder that holds an earlier `output` and nothing else."""

    def __init__(self, command, source, folder):
        self.command, self.source, self.folder = command, source, folder
        self.output = folder / "out"
        self(self.output)
        self.content = self.output.read_bytes()
        self.output.write_bytes(EARLIER)

    def __call__(self, output, expect=0, stdout=subprocess.PIPE, **options):
        command = [*self.command, self.source, "-o", output]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, timeout=240, check=False, **options)
        assert done.returncode == expect, done.stderr
        return done

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


@pytest.fixture(params=["build", "plan", "dump", "report", "python"])
def writer(request, cli, root, build, tmp_path):
    python = [sys.executable, "-Sc", SAVE, build / "python"]
    command = python if request.param == "python" else [cli.path, request.param]
    return Writer(command, root / "examples/mlp.json", tmp_path)


def files_of_at_most(size):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return limit


@pytest.mark.parametrize("system", [{}, {"no_tmpfile": 1}, {"no_links": 1}], ids=str)
def test_a_full_disk(writer, faults, system):
    environment, size = faults(**system), len(writer.content)
    for room in (0, size - 1):
        done = writer(writer.output, expect=2, env=environment, preexec_fn=files_of_at_most(room))
        assert b"out: cannot write: File too large" in done.stderr
    assert b"No space left" in writer(writer.output, expect=2, env=faults(**system, fsync=1)).stderr
    assert writer.files() == {"out": EARLIER}
    writer(writer.output, env=environment, preexec_fn=files_of_at_most(size))
    assert writer.files() == {"out": writer.content}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM], ids=str)
def test_a_signal(writer, faults, unnamed_files, number):
    def heed_interrupts():  # a job in the background starts out ignoring them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for output in (writer.output, writer.folder / "new"):
        writer(output, expect=-number, env=faults(signal=number.value), preexec_fn=heed_interrupts)
    assert writer.files() == {"out": EARLIER}


def test_a_kill_without_unnamed_files_still_leaves_the_earlier_one(writer, faults):
    writer(writer.output, expect=-signal.SIGKILL, env=faults(signal=signal.SIGKILL.value, no_tmpfile=1))
    assert writer.output.read_bytes() == EARLIER


@pytest.mark.parametrize("system", [{}, {"no_tmpfile": 1}], ids=str)
def test_the_mode_and_owner_are_kept_and_a_new_file_follows_the_umask(writer, faults, system):
    owner = (12345, 54321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(writer.output, *owner)
    writer.output.chmod(0o664)
    for output in (writer.output, writer.folder / "new"):
        writer(output, env=faults(**system), umask=0o027)
    kept = writer.output.stat()
    assert (stat.S_IMODE(kept.st_mode), kept.st_uid, kept.st_gid) == (0o664, *owner)
    assert stat.S_IMODE((writer.folder / "new").stat().st_mode) == 0o640


def test_links_stay_links(writer):
    links = {"near": "out", "far": writer.folder / "near", "dangling": "new", "loop": "loop"}
    for name, target in links.items():
        (writer.folder / name).symlink_to(target)
    writer(writer.folder / "far")
    writer(writer.folder / "dangling")
    assert b"symbolic links" in writer(writer.folder / "loop", expect=2).stderr
    assert writer.output.read_bytes() == (writer.folder / "new").read_bytes() == writer.content
    assert all((writer.folder / name).is_symlink() for name in links)


def test_a_descriptor_is_written_where_it_stands(writer):
    """Through a link like /dev/stdout, which a faulty build that is run as root would replace."""
    link = writer.folder / "stdout"
    link.symlink_to("/proc/self/fd/1")
    assert writer(link).stdout == writer.content
    with writer.output.open("a+b") as log:
        writer(link, stdout=log)
        writer.output.unlink()
        writer(link, stdout=log)
        log.seek(0)
        assert log.read() == EARLIER + 2 * writer.content
    assert link.is_symlink() and list(writer.folder.iterdir()) == [link]


@pytest.mark.parametrize("mode", ["rb", "r+b"])
def test_a_descriptor_that_stands_within_a_file_has_the_file_replaced(writer, mode):
    writer.output.write_bytes(b"longer than the output" + writer.content)
    with writer.output.open(mode) as earlier:
        writer(f"/proc/self/fd/{earlier.fileno()}", pass_fds=[earlier.fileno()])
    assert writer.output.read_bytes() == writer.content


def test_a_device(writer):
    writer("/dev/null")
    assert b"/dev/full: cannot write: No space left" in writer("/dev/full", expect=2).stderr


@pytest.mark.parametrize("command", ["build", "plan", "dump", "report"])
def test_the_input_is_not_replaced_under_any_name(cli, root, write, tmp_path, command):
    text = (root / "examples/mlp.json").read_text()
    path, link = write(text), tmp_path / "link"
    link.symlink_to(path)
    for source, output in [(path, path), (path, link), (link, path), ("-", path)]:
        with path.open() as stdin:
            assert "would replace the input" in cli.refusal(command, source, "-o", output, stdin=stdin)
    assert path.read_text() == text


def test_a_plan_may_replace_its_input_in_the_same_format(cli, write, tmp_path):
    rows, stored = write("id,lower,upper,size\na,0,1,8\n"), tmp_path / "stored"
    cli("plan", rows, "-o", rows)
    assert rows.read_text() == "id,lower,upper,size,offset\na,0,1,8,0\n"
    cli("build", rows, "-o", stored)
    cli("build", stored, "--align=64", "-o", stored)
    assert cli.json("size", stored)["slot"]["heap_bytes"] == 64


@pytest.mark.parametrize("words", ["--help", "ops", "size @", "tensors @ --json", "plan @", "dump @", "report @ -o -"])
def test_standard_output_that_is_full_or_closed(cli, root, words):
    def run(stdout, **options):
        command = [cli.path, *(root / "examples/mlp.json" if word == "@" else word for word in words.split())]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False, **options)
        return done.returncode, done.stderr.removeprefix("slotwise: cannot write to standard output: ")

    assert run(subprocess.DEVNULL)[0] == 0
    with open("/dev/full", "w") as full:
        assert run(full) == (2, "No space left on device\n")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        assert run(closed) == (-signal.SIGPIPE, "")
        assert run(closed, restore_signals=False) == (2, "Broken pipe\n")
