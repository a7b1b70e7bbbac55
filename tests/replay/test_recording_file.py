"""A recording as the command's input."""

import gzip

import pytest


@pytest.fixture(scope="module")
def text(root):
    return (root / "tests/fuzz/corpus/recording/two_steps").read_text()


def heap_of(cli, path):
    return cli.json("size", path)["graphs"][0]["heap_bytes"]


def test_the_heap_is_the_slot(cli, write, text):
    assert heap_of(cli, write(text)) == 65728 + 8192


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \t\n\n").encode(),
        lambda text: text.rstrip().encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_other_encodings_read_the_same(cli, write, text, encode):
    assert heap_of(cli, write(encode(text))) == 65728 + 8192


def test_verify_names_blocks_that_overlap(cli, write, text):
    assert "6 from the file" in cli("verify", write(text)).stdout
    done = cli("verify", write(text.replace("1 5 8192 65728", "1 5 8192 128")), expect=1)
    assert '"step1/block1" and "step1/block2"' in done.stderr


def test_report_and_diff(cli, write, text, tmp_path):
    cli("report", write(text), "-o", tmp_path / "page.html")
    assert "step1/output3" in (tmp_path / "page.html").read_text()
    larger = write(text.replace("8192 65728", "81920 65728"), "larger")
    assert "step1/block2" in cli("diff", write(text), larger, expect=1).stdout
    cli("diff", larger, write(text))


def test_plan_does_not_write_over_a_recording(cli, write, text, tmp_path):
    path = write(text)
    cli.refusal("plan", path, "-o", path)
    assert path.read_text() == text
    cli("plan", path, "-o", tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("recording 1", "recording 2", "line 1: the recording is of version 2"),
        ("end\n", "", 'line 19: the recording is cut short: "end" should follow'),
        ("end\n", "end\nstep\n", "line 21: text follows"),
        ("model tiny\n", "", 'line 3: expected "model", not "settings"'),
        ("tiny", "ti\u202eny", 'line 3: "model" is followed by what is not printable'),
        ("threads 2", "threads -2", "line 5: the thread count must be a whole number"),
        ("threads 2", "threads 2 3", 'line 5: "3" is left over'),
        ("alignment 64", "alignment 48", "line 6: the alignment, 48, is not a power of two"),
        ("part 8192 65728", "part 8192 64", "line 9: the part starts before"),
        ("0 2 32768 128", "0 2 32769 128", "line 12: the size, 32769, is not a multiple"),
        ("0 2 32768 128", "0 2 32768 65600", "line 12: 32768 bytes at offset 65600 are not a piece of one part"),
        ("0 2 32768 128", "0 2 64 0", "line 12: 64 bytes at offset 0 are not a piece of one part"),
        ("0 2 32768 128", "0 2 18446744073709551616 128", "line 12: the size must be a whole number"),
        ("block 1 5", "block 0 5", "line 13: a block is requested after"),
        ("block 1 5", "block 1 1", "line 13: a block is requested after"),
    ],
)
def test_a_fault_is_refused_with_its_line(cli, write, text, right, wrong, message):
    assert f"input: {message}" in cli.refusal("size", write(text.replace(right, wrong)))


def many(steps=1, rank=0, parts=1, blocks=1):
    head = "slotwise recording 1\nruntime\nmodel\nsettings\nthreads 1\nalignment 1\nloose 0\n"
    step = f"step\nshape{' 1' * rank}\n" + "".join(f"block {i} {i + 1} 1 0\n" for i in range(blocks))
    return head + "".join(f"part 1 {i}\n" for i in range(parts)) + step * steps + "end\n"


@pytest.mark.parametrize(
    ("what", "most", "limit"),
    [
        ("steps", 1024, "SW_MAX_RECORDED_STEPS"),
        ("rank", 65536, "SW_MAX_RECORDED_RANK"),
        ("parts", 1024, "SW_MAX_SLOT_PARTS"),
    ],
)
def test_limits(cli, write, what, most, limit):
    cli("verify", write(many(**{what: most})))
    assert limit in cli.refusal("verify", write(many(**{what: most + 1})))


def test_the_limit_on_blocks_counts_all_steps(cli, write):
    path = write(many(steps=1024, blocks=4097))
    assert "SW_MAX_RECORDED_BLOCKS" in cli.refusal("verify", path)
    path.unlink()
